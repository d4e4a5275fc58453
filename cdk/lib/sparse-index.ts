import { Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { Grant, IGrantable, IRole } from 'aws-cdk-lib/aws-iam';
import { Architecture } from 'aws-cdk-lib/aws-lambda';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { Access } from './access';
import { Alarms } from './alarms';
import { Api } from './api';
import { addConfig } from './config';
import { addDashboard } from './dashboard';
import { Functions } from './functions';
import { GlueBuild } from './glue-build';
import { metricsOf } from './metrics';
import { functionName } from './names';
import type { SparseIndexProps } from './props';
import { Storage } from './storage';
import { StreamStorage } from './stream-storage';
import { validate } from './validation';

/** One index on AWS: a generation written to its bucket is loaded, validated and served. */
export class SparseIndex extends Construct {
  /** `stack://NAME`, as the command line takes it. */
  readonly indexUri: string;
  /** The API's address, without a trailing slash. Routes begin with `/v1`. */
  readonly apiUrl: string;
  /** The bucket that holds the generations. */
  readonly bucket: IBucket;
  /** The table that events are put into. Absent without `stream`, or with another source. */
  readonly sourceTable?: ITable;
  /** The Glue job's role, for granting what else its input needs, such as a KMS key. */
  readonly glueBuildRole?: IRole;
  /** Every alarm, for adding actions of your own. */
  readonly alarms: readonly Alarm[];

  private readonly access: Access;
  private readonly api: Api;

  constructor(scope: Construct, id: string, props: SparseIndexProps = {}) {
    super(scope, id);
    const indexName = props.indexName ?? Stack.of(this).stackName;
    validate(indexName, props);

    const removalPolicy = props.deleteData ? RemovalPolicy.DESTROY : RemovalPolicy.RETAIN;
    const logs = { retention: props.logRetention ?? RetentionDays.ONE_MONTH, removalPolicy };

    const storage = new Storage(this, 'Storage', { indexName, removalPolicy });
    const stream = props.stream && {
      fold: props.stream.fold ?? {},
      batchingWindow: props.stream.batchingWindow,
      function: functionName(indexName, 'stream-delta'),
      storage: new StreamStorage(this, 'Stream', {
        stream: props.stream,
        bucket: storage.bucket,
        removalPolicy,
      }),
    };
    this.access = new Access(indexName, storage, stream?.storage);

    const config = addConfig(this, {
      indexName,
      storage,
      stream,
      loaderFunction: functionName(indexName, 'loader'),
      swapFunction: functionName(indexName, 'swap'),
      maxShrinkPercent: props.maxShrinkPercent,
    });

    const functions = new Functions(this, 'Functions', {
      indexName,
      config,
      stream,
      logs,
      bucket: storage.bucket,
      access: this.access,
      architecture: props.architecture ?? Architecture.ARM_64,
      prebuiltFunctions: props.prebuiltFunctions,
      tenantClaim: props.jwt?.tenantClaim,
      queryMemoryMb: props.queryMemoryMb,
      allowUserIds: props.allowUserIds,
    });
    // Swap must not write the pointer before CloudFormation has created it.
    functions.swap.node.addDependency(storage.pointer);

    this.api = new Api(this, 'Api', {
      indexName,
      logs,
      handler: functions.query,
      throttle: {
        rateLimit: props.throttle?.rateLimit ?? 100,
        burstLimit: props.throttle?.burstLimit ?? 200,
      },
      corsOrigins: props.corsOrigins ?? [],
      jwt: props.jwt,
    });

    const glueBuild =
      props.glueBuild &&
      new GlueBuild(this, 'GlueBuild', {
        indexName,
        logs,
        build: props.glueBuild,
        bucket: storage.bucket,
        access: this.access,
        mapping: stream?.storage.mapping,
        prebuiltFunctions: props.prebuiltFunctions,
      });

    const metrics = metricsOf(indexName, functions, this.api.httpApi, glueBuild);
    const alarms = new Alarms(this, 'Alarms', {
      indexName,
      metrics,
      maxIndexAge: props.maxIndexAge ?? Duration.hours(26),
      maxBuildAge: props.maxBuildAge ?? Duration.days(8),
      maxLatency: props.maxLatency ?? Duration.seconds(3),
      topic: props.alarmTopic,
    });
    addDashboard(this, indexName, metrics, alarms.all);

    this.indexUri = `stack://${indexName}`;
    this.apiUrl = this.api.httpApi.apiEndpoint;
    this.bucket = storage.bucket;
    this.sourceTable = stream?.storage.sourceTable;
    this.glueBuildRole = glueBuild?.role;
    this.alarms = alarms.all;
  }

  /** Allows signed calls to the API, for every tenant. Throws if the API authorises by JWT. */
  grantQuery(grantee: IGrantable): Grant {
    return this.api.grantInvoke(grantee);
  }

  /** Allows every `sparse-index` command on this index, from `build` to `redrive`. */
  grantOperate(grantee: IGrantable): Grant {
    return this.access.grant('operator', grantee);
  }
}
