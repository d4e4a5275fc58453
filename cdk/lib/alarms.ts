import { Duration } from 'aws-cdk-lib';
import {
  Alarm,
  type AlarmProps,
  ComparisonOperator,
  type Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { RECONCILE_INTERVAL } from './functions';
import type { FoldMetrics, Metrics, StreamMetrics } from './metrics';

const MAX_STREAM_LAG = Duration.minutes(5);

export interface AlarmsProps {
  readonly indexName: string;
  readonly metrics: Metrics;
  readonly maxIndexAge: Duration;
  readonly maxBuildAge: Duration;
  readonly maxLatency: Duration;
  readonly topic?: ITopic;
}

/**
 * Each alarm has a section of the same name in `docs/reference/alarms.md`. None uses metric
 * math, which the emulator that the stack is tested on cannot deploy.
 */
export class Alarms extends Construct {
  readonly all: Alarm[] = [];

  constructor(
    scope: Construct,
    id: string,
    private readonly props: AlarmsProps,
  ) {
    super(scope, id);
    const { metrics, maxIndexAge, maxLatency } = props;

    this.add('index-too-old', {
      alarmDescription: `The active generation was built over ${maxIndexAge.toHumanString()} ago.`,
      metric: metrics.indexAge,
      threshold: maxIndexAge.toSeconds(),
      // No age is reported before the first load. Other silences raise the two alarms below.
      treatMissingData: TreatMissingData.IGNORE,
    });
    this.add('reconcile-stopped', {
      alarmDescription: 'Swap is no longer being run, so the index age is unknown.',
      metric: metrics.swapRuns.with({ period: RECONCILE_INTERVAL }),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      threshold: 1,
      evaluationPeriods: 6,
      treatMissingData: TreatMissingData.BREACHING,
    });
    this.add('swap-failed', {
      alarmDescription: 'Swap failed more than once within an hour.',
      ...moreThanOnceAnHour(metrics.swapErrors),
    });
    this.add('load-failed', {
      alarmDescription: 'The loader failed more than once within an hour.',
      ...moreThanOnceAnHour(metrics.loaderErrors),
    });
    this.add('events-failed', {
      alarmDescription: "Lambda gave up on a function's event; see the failure queue.",
      metric: metrics.failedEvents,
      threshold: 0,
    });
    this.add('generation-refused', {
      alarmDescription: 'A generation was refused; `sparse-index status` gives the reason.',
      metric: metrics.refusals,
      threshold: 0,
    });
    this.add('api-errors', {
      alarmDescription: 'Requests keep ending in a 5xx status.',
      metric: metrics.serverErrors,
      threshold: 0,
      evaluationPeriods: 3,
      datapointsToAlarm: 2,
    });
    this.add('api-latency', {
      alarmDescription: `Over 1% of requests take longer than ${maxLatency.toHumanString()}.`,
      metric: metrics.tailLatency,
      threshold: maxLatency.toMilliseconds(),
      evaluationPeriods: 3,
    });
    if (metrics.stream) this.addForStream(metrics.stream);
    if (metrics.fold) this.addForFold(metrics.fold);
    if (metrics.glueFailures) {
      this.add('glue-build-failed', {
        alarmDescription: 'A run of the Glue job failed or timed out.',
        metric: metrics.glueFailures,
        threshold: 0,
      });
    }
  }

  private addForStream(metrics: StreamMetrics) {
    this.add('not-live', {
      alarmDescription: 'Answers lack the streamed events; `sparse-index status` gives the reason.',
      metric: metrics.notLive,
      threshold: 0,
      evaluationPeriods: 3,
      treatMissingData: TreatMissingData.IGNORE,
    });
    this.add('stream-lagging', {
      alarmDescription: `Events take over ${MAX_STREAM_LAG.toHumanString()} to be counted.`,
      metric: metrics.iteratorAge,
      threshold: MAX_STREAM_LAG.toMilliseconds(),
      evaluationPeriods: 2,
    });
    this.add('records-rejected', {
      alarmDescription:
        "Records could not be read as events, or met a limit; see rejected/ in the index's bucket.",
      metric: metrics.rejected,
      threshold: 0,
    });
    this.add('batches-discarded', {
      alarmDescription: 'Lambda gave up on batches of the stream; run `sparse-index redrive`.',
      metric: metrics.discarded,
      threshold: 0,
      treatMissingData: TreatMissingData.IGNORE,
    });
    this.add('batches-lost', {
      alarmDescription: 'Lambda could not store a batch that it gave up on; build again.',
      metric: metrics.lost,
      threshold: 0,
    });
  }

  private addForFold(metrics: FoldMetrics) {
    const { maxBuildAge } = this.props;
    this.add('build-too-old', {
      alarmDescription: `The last build began over ${maxBuildAge.toHumanString()} ago. Folds only add.`,
      metric: metrics.buildAge,
      threshold: maxBuildAge.toSeconds(),
      treatMissingData: TreatMissingData.IGNORE,
    });
    // Between runs there is no data, and these two stay as the last run left them.
    this.add('fold-outgrown', {
      alarmDescription:
        'The index has outgrown the fold function. Raise stream.fold.memoryMb or diskMb, ' +
        'or turn the fold off and schedule glueBuild.',
      metric: metrics.outgrown,
      threshold: 0,
      treatMissingData: TreatMissingData.IGNORE,
    });
    this.add('fold-failed', {
      alarmDescription:
        'The fold function failed. If it ran out of memory, the index has outgrown it: ' +
        'raise stream.fold.memoryMb.',
      // Lambda dates an error from the run's start, which a short period would have left behind.
      metric: metrics.errors.with({ period: Duration.hours(1) }),
      threshold: 0,
      treatMissingData: TreatMissingData.IGNORE,
    });
  }

  private add(name: string, rule: Partial<AlarmProps> & Pick<AlarmProps, 'metric' | 'threshold'>) {
    const { indexName, topic } = this.props;
    const alarm = new Alarm(this, name, {
      alarmName: `${indexName}-${name}`,
      comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
      evaluationPeriods: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
      ...rule,
    });
    if (topic) {
      alarm.addAlarmAction(new SnsAction(topic));
      alarm.addOkAction(new SnsAction(topic));
    }
    this.all.push(alarm);
  }
}

/** A retry usually mends a single failure. */
function moreThanOnceAnHour(errors: Metric) {
  return { metric: errors.with({ period: Duration.hours(1) }), threshold: 1 };
}
