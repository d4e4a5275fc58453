import { Duration, Size } from 'aws-cdk-lib';
import { Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type LogGroupProps } from 'aws-cdk-lib/aws-logs';
import { EventType, type IBucket } from 'aws-cdk-lib/aws-s3';
import { LambdaDestination } from 'aws-cdk-lib/aws-s3-notifications';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import type { Access } from './access';
import { exempt } from './nag';
import { type FunctionKind, functionName } from './names';
import { rustFunction } from './rust-function';
import { GENERATIONS_PREFIX } from './storage';
import type { FoldOptions } from './stream-props';
import type { StreamStorage } from './stream-storage';
import { addStreamTrigger } from './stream-trigger';

export const RECONCILE_INTERVAL = Duration.minutes(5);

const QUERY_MEMORY_MB = 1024;

/** Lambda would end a long load after about 16 invocations. Each moves a checkpoint, so it ends. */
const CONTINUES_ITSELF = { recursiveLoop: lambda.RecursiveLoop.ALLOW };

export interface FunctionsProps {
  readonly indexName: string;
  readonly config: string;
  readonly bucket: IBucket;
  readonly access: Access;
  readonly architecture: lambda.Architecture;
  readonly logs: LogGroupProps;
  readonly prebuiltFunctions?: string;
  readonly tenantClaim?: string;
  readonly queryMemoryMb?: number;
  readonly allowUserIds?: boolean;
  readonly stream?: {
    readonly storage: StreamStorage;
    readonly fold: FoldOptions | false;
    readonly batchingWindow?: Duration;
  };
}

/** The functions, with their roles and background triggers. */
export class Functions extends Construct {
  readonly loader: lambda.Function;
  readonly swap: lambda.Function;
  readonly query: lambda.Function;
  /** Absent without a stream. */
  readonly streamDelta?: lambda.Function;
  /** Absent without a stream, or if it is turned off. */
  readonly fold?: lambda.Function;
  /** Receives the events that Lambda gave up delivering to the loader, swap or the fold. */
  readonly failures: Queue;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: FunctionsProps,
  ) {
    super(scope, id);

    this.loader = this.addFunction('loader', {
      description: 'Fills the inactive table from a generation',
      memorySize: 2048,
      timeout: Duration.minutes(15),
      ...CONTINUES_ITSELF,
    });
    this.swap = this.addFunction('swap', {
      description: 'Validates a filled table and makes it the active one',
      // With a stream it also replays the journal, which takes a whole core and long steps.
      memorySize: props.stream ? 2048 : 1024,
      timeout: Duration.minutes(props.stream ? 15 : 5),
      ...CONTINUES_ITSELF,
    });
    const queryMemoryMb = props.queryMemoryMb ?? QUERY_MEMORY_MB;
    this.query = this.addFunction('query', {
      description: 'Answers the HTTP API',
      memorySize: queryMemoryMb,
      // Under the API's 30 seconds, so that a timeout shows in the function's own log.
      timeout: Duration.seconds(28),
      environment: {
        SPARSE_INDEX_CACHE_MB: String(Math.floor(queryMemoryMb / 2)),
        ...(props.allowUserIds === true && { SPARSE_INDEX_ALLOW_USER_IDS: 'true' }),
        ...(props.tenantClaim && { SPARSE_INDEX_TENANT_CLAIM: props.tenantClaim }),
      },
    });
    if (props.stream) {
      const { mapping, columns } = props.stream.storage;
      this.streamDelta = this.addFunction('stream-delta', {
        description: "Adds the stream's events to the live answers",
        memorySize: 1024,
        timeout: Duration.minutes(1),
        environment: mapping
          ? { SPARSE_INDEX_MAPPING: JSON.stringify(mapping) }
          : { SPARSE_INDEX_COLUMNS: JSON.stringify(columns) },
      });
      addStreamTrigger(this.streamDelta, props.stream.storage, props.stream.batchingWindow);
    }
    this.failures = this.addFailureQueue();
    this.sendFailuresToQueue(this.loader);
    this.sendFailuresToQueue(this.swap);
    if (props.stream?.fold) this.fold = this.addFold(props.stream.fold);

    props.bucket.addEventNotification(
      EventType.OBJECT_CREATED,
      new LambdaDestination(this.loader),
      {
        prefix: GENERATIONS_PREFIX,
        suffix: 'manifest.json',
      },
    );
    new Rule(this, 'Reconcile', {
      description: 'Restarts stalled loads and republishes the pointer',
      schedule: Schedule.rate(RECONCILE_INTERVAL),
      targets: [
        new LambdaFunction(this.swap, {
          event: RuleTargetInput.fromObject({ action: 'reconcile' }),
        }),
      ],
    });
  }

  private addFold(options: FoldOptions): lambda.Function {
    const {
      schedule = Schedule.rate(Duration.hours(1)),
      memoryMb = 3008,
      diskMb = 10_240,
    } = options;
    const fold = this.addFunction('fold', {
      description: 'Folds the streamed events into a new generation',
      memorySize: memoryMb,
      ephemeralStorageSize: Size.mebibytes(diskMb),
      timeout: Duration.minutes(15),
      environment: { SPARSE_INDEX_DISK_MB: String(diskMb) },
    });
    // The next run takes up whatever a failed one left.
    this.sendFailuresToQueue(fold, { retryAttempts: 0 });
    new Rule(this, 'FoldSchedule', {
      description: 'Folds the streamed events into a new generation',
      schedule,
      targets: [new LambdaFunction(fold)],
    });
    return fold;
  }

  private addFunction(kind: FunctionKind, options: lambda.FunctionOptions): lambda.Function {
    const { indexName, config, access, architecture, logs, prebuiltFunctions } = this.props;
    const scope = new Construct(this, kind);
    const logGroup = new LogGroup(scope, 'Logs', logs);

    // The default role's managed policy could write to every log group in the account.
    const role = new Role(scope, 'Role', {
      assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
    });
    logGroup.grantWrite(role);
    access.grant(kind, role);
    if (this.props.stream && kind !== 'loader' && kind !== 'query') {
      exempt(role, 'IAM5', 'Builds and batches add new keys, and ListStreams takes no resource.');
    } else {
      exempt(role, 'IAM5', `Wildcards lie within ${GENERATIONS_PREFIX}: each build adds new keys.`);
    }

    return rustFunction(scope, 'Function', {
      ...options,
      kind,
      prebuiltFunctions,
      architecture,
      role,
      logGroup,
      functionName: functionName(indexName, kind),
      environment: { SPARSE_INDEX_CONFIG: config, ...options.environment },
    });
  }

  private addFailureQueue(): Queue {
    const queue = new Queue(this, 'Failures', {
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      retentionPeriod: Duration.days(14),
    });
    exempt(queue, 'SQS3', 'This queue is itself where failed events end up.');
    return queue;
  }

  private sendFailuresToQueue(worker: lambda.Function, options?: lambda.EventInvokeConfigOptions) {
    // `SqsDestination` would also grant reading the queue's attributes.
    this.failures.grant(worker, 'sqs:SendMessage');
    const onFailure = { bind: () => ({ destination: this.failures.queueArn }) };
    worker.configureAsyncInvoke({ ...options, onFailure });
  }
}
