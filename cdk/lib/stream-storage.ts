import { Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import {
  AttributeType,
  BillingMode,
  type ITable,
  StreamViewType,
  Table,
} from 'aws-cdk-lib/aws-dynamodb';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { exempt } from './nag';
import { type ColumnOptions, columnsOf } from './stream-columns';
import { type Mapping, mappingOf } from './stream-mapping';
import type { StreamOptions } from './stream-props';
import {
  hasJson,
  kafkaSource,
  kinesisArn,
  kinesisSource,
  type Source,
  tableSource,
} from './stream-source';

export const JOURNAL_PREFIX = 'journal/';
export const REJECTED_PREFIX = 'rejected/';
export const DEFAULT_RETENTION = Duration.days(7);

export interface StreamStorageProps {
  readonly stream: StreamOptions;
  /** The index's bucket, which takes the journal. */
  readonly bucket: Bucket;
  readonly removalPolicy: RemovalPolicy;
}

/** What a live index stores besides its generations, and the stream that feeds it. */
export class StreamStorage extends Construct {
  /** Absent if only its stream is known. */
  readonly sourceTable?: ITable;
  readonly source: Source;
  /** How its records become events: one of these. */
  readonly mapping?: Mapping;
  readonly columns?: ColumnOptions;
  /** What its records are encrypted with, if that is a key of the account's. */
  readonly encryptionKey?: IKey;
  readonly deltaTable: Table;
  /** Lambda chooses the keys of the batches that it gives up on, so they get their own bucket. */
  readonly failureBucket: Bucket;
  readonly lanes: number;
  readonly retention: Duration;

  constructor(scope: Construct, id: string, { stream, bucket, removalPolicy }: StreamStorageProps) {
    super(scope, id);
    this.lanes = stream.lanes ?? 1;
    this.retention = stream.retention ?? DEFAULT_RETENTION;
    const kinesis = kinesisArn(stream);
    if (stream.kafka) this.source = kafkaSource(Stack.of(this), stream.kafka);
    else if (kinesis) this.source = kinesisSource(kinesis);
    else if (stream.streamArn !== undefined) this.source = tableSource(stream.streamArn);
    else {
      this.sourceTable = stream.table ?? this.addSourceTable(removalPolicy);
      this.source = tableSource(this.sourceTable.tableStreamArn as string);
    }
    if (hasJson(stream)) this.columns = columnsOf(stream);
    else this.mapping = mappingOf(stream, keysOf(this.sourceTable));
    this.encryptionKey = (this.sourceTable ?? stream.kinesis)?.encryptionKey;
    this.deltaTable = this.addDeltaTable(removalPolicy);
    this.failureBucket = this.addFailureBucket(removalPolicy);

    bucket.addLifecycleRule({
      prefix: JOURNAL_PREFIX,
      expiration: this.retention,
      // The bucket is versioned, so expiry only hides a batch.
      noncurrentVersionExpiration: Duration.days(1),
    });
  }

  private addSourceTable(removalPolicy: RemovalPolicy): Table {
    return new Table(this, 'Source', {
      partitionKey: { name: 'PK', type: AttributeType.STRING },
      sortKey: { name: 'SK', type: AttributeType.STRING },
      billingMode: BillingMode.PAY_PER_REQUEST,
      stream: StreamViewType.NEW_IMAGE,
      // Nothing can rebuild the events, and an export to S3 needs this too.
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      removalPolicy,
    });
  }

  private addDeltaTable(removalPolicy: RemovalPolicy): Table {
    const table = new Table(this, 'Deltas', {
      partitionKey: { name: 'PK', type: AttributeType.STRING },
      sortKey: { name: 'Position', type: AttributeType.NUMBER },
      billingMode: BillingMode.PAY_PER_REQUEST,
      timeToLiveAttribute: 'Expires',
      removalPolicy,
    });
    exempt(table, 'DDB3', 'The deltas are rebuilt from the journal, never from a backup.');
    return table;
  }

  private addFailureBucket(removalPolicy: RemovalPolicy): Bucket {
    const bucket = new Bucket(this, 'Failures', {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      encryption: BucketEncryption.S3_MANAGED,
      enforceSSL: true,
      removalPolicy,
      autoDeleteObjects: removalPolicy === RemovalPolicy.DESTROY,
    });
    exempt(bucket, 'S1', 'Access logs need another bucket; CloudTrail data events can audit it.');
    return bucket;
  }
}

/** An imported table does not show its key. */
function keysOf(table?: ITable): string[] | undefined {
  if (!(table instanceof Table)) return undefined;
  const { partitionKey, sortKey } = table.schema();
  return [partitionKey, sortKey].flatMap((key) => key?.name ?? []);
}
