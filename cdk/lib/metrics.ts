import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2';
import { Metric, Stats } from 'aws-cdk-lib/aws-cloudwatch';
import type { Functions } from './functions';
import type { GlueBuild } from './glue-build';

export type Metrics = ReturnType<typeof metricsOf>;
export type StreamMetrics = NonNullable<Metrics['stream']>;
export type FoldMetrics = NonNullable<Metrics['fold']>;

/** What the alarms and the dashboard watch, in periods of five minutes. */
export function metricsOf(
  indexName: string,
  functions: Functions,
  api: HttpApi,
  glueBuild?: GlueBuild,
) {
  const { loader, swap, failures, streamDelta, fold } = functions;
  const embedded = (metricName: string, statistic: string) =>
    new Metric({
      namespace: 'SparseIndex',
      metricName,
      dimensionsMap: { Index: indexName },
      statistic,
    });
  const sum = { statistic: Stats.SUM };

  return {
    indexAge: embedded('IndexAgeSeconds', Stats.MAXIMUM),
    refusals: embedded('GenerationRefused', Stats.SUM),
    activations: embedded('Activations', Stats.SUM),
    itemsWritten: embedded('ItemsWritten', Stats.SUM),
    tenantsFetched: embedded('TenantsFetched', Stats.SUM),
    loaderErrors: loader.metricErrors(sum),
    swapErrors: swap.metricErrors(sum),
    swapRuns: swap.metricInvocations(sum),
    failedEvents: failures.metricApproximateNumberOfMessagesVisible(),
    requests: api.metricCount(sum),
    clientErrors: api.metricClientError(sum),
    serverErrors: api.metricServerError(sum),
    medianLatency: api.metricLatency({ statistic: Stats.p(50) }),
    tailLatency: api.metricLatency({ statistic: Stats.p(99) }),
    stream: streamDelta && {
      notLive: embedded('NotLive', Stats.MINIMUM),
      events: embedded('StreamEvents', Stats.SUM),
      waiting: embedded('StreamEventsWaiting', Stats.SUM),
      rejected: embedded('StreamRecordsRejected', Stats.SUM),
      ignored: embedded('StreamRecordsIgnored', Stats.SUM),
      readsSaved: embedded('StreamReadsSaved', Stats.SUM),
      lag: embedded('StreamLagSeconds', Stats.MAXIMUM),
      discarded: embedded('DiscardedBatches', Stats.MAXIMUM),
      errors: streamDelta.metricErrors(sum),
      // Unlike the function's own figure, Lambda's is there when the function crashes.
      iteratorAge: streamDelta.metric('IteratorAge', { statistic: Stats.MAXIMUM }),
      lost: streamDelta.metric('DestinationDeliveryFailures', sum),
    },
    fold: fold && {
      buildAge: embedded('BuildAgeSeconds', Stats.MAXIMUM),
      events: embedded('FoldedEvents', Stats.SUM),
      outgrown: embedded('FoldOutgrown', Stats.MAXIMUM),
      errors: fold.metricErrors(sum),
      duration: fold.metricDuration({ statistic: Stats.MAXIMUM }),
    },
    glueFailures:
      glueBuild &&
      new Metric({
        namespace: 'AWS/Events',
        metricName: 'TriggeredRules',
        dimensionsMap: { RuleName: glueBuild.failedRuns.ruleName },
        ...sum,
      }),
  };
}
