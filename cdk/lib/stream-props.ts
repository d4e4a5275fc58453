import type { Duration } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { Schedule } from 'aws-cdk-lib/aws-events';
import type { IStream } from 'aws-cdk-lib/aws-kinesis';

/**
 * The stream that keeps answers live between builds, and how its records become events. A table's
 * items have paths as in DynamoDB's expressions. The JSON of Kinesis and Kafka has those of `build`,
 * and where several are listed, the first that has a value is read.
 */
export interface StreamOptions {
  /**
   * The table that events are put into. Its stream must have new images.
   *
   * @default - `streamArn`, or else a new table with the string keys `PK` and `SK`
   */
  readonly table?: ITable;

  /**
   * The ARN of a table's stream or of a Kinesis stream that is not in this app.
   *
   * @default - see `table`
   */
  readonly streamArn?: string;

  /**
   * A Kinesis stream of JSON events, in place of `table`.
   *
   * @default - see `table`
   */
  readonly kinesis?: IStream;

  /**
   * A Kafka topic of JSON events, in place of `table`.
   *
   * @default - see `table`
   */
  readonly kafka?: KafkaOptions;

  /**
   * For Kinesis and Kafka: the columns of a known export, as `build --preset` takes.
   *
   * @default - none
   */
  readonly preset?: string;

  /**
   * Where an item has its tenant.
   *
   * @default - the first that it has of `advertiser_id`, `tenant_id` and `tenant`
   */
  readonly tenant?: Columns | ItemAttribute;

  /**
   * Puts every event in the tenant `default`, as `build --no-tenant` does.
   *
   * @default false
   */
  readonly noTenant?: boolean;

  /**
   * Where an item has its user.
   *
   * @default 'user_id'
   */
  readonly user?: Columns | ItemAttribute;

  /**
   * Where an item has its event's name.
   *
   * @default - the first that it has of `event_name`, `event_type` and `event`
   */
  readonly event?: Columns | ItemAttribute;

  /**
   * Where an item has its event's time.
   *
   * @default - the first of `event_time`, `event_timestamp`, `timestamp`, `event_date` and `dt`
   */
  readonly time?: Columns | ItemAttribute;

  /**
   * A `strftime` pattern for the time, as `build --time-format` takes.
   *
   * @default - the spellings that `build` knows
   */
  readonly timeFormat?: string;

  /**
   * For Kinesis and Kafka: the zone of times that have no offset.
   *
   * @default - UTC with a preset, or else the index's
   */
  readonly inputTimezone?: string;

  /**
   * For Kinesis and Kafka: texts that stand for a missing value.
   *
   * @default - none
   */
  readonly nullValues?: string[];

  /**
   * Where a record has each property, by name. Timelines are live only if this has all of the
   * index's properties, and likewise its value and its order.
   *
   * @default - none
   */
  readonly properties?: Record<string, Columns>;

  /**
   * Where a record has its value.
   *
   * @default - none
   */
  readonly value?: Columns;

  /**
   * Where a record has the number that orders events with equal times.
   *
   * @default - none
   */
  readonly order?: Columns;

  /**
   * Where a record has its event's own id, as `build --id-column` takes.
   *
   * @default - a preset's, or else the item's key or the record's place in its stream
   */
  readonly id?: Columns;

  /**
   * The attributes of the table's key, by which an export's items are known to be the stream's.
   *
   * @default - those of a table that this app defines
   */
  readonly keys?: string[];

  /**
   * For a table: an item is an event only if all of these hold. Others are passed over.
   *
   * @default - every item is an event
   */
  readonly where?: ItemCondition[];

  /**
   * Without timelines: into how many logs each tenant's changes are divided, from 1 to 16. More
   * lanes shorten the waits of a tenant's writers, and each costs every live query a read.
   *
   * @default 1
   */
  readonly lanes?: number;

  /**
   * How long Lambda gathers a shard's records into one batch, in whole seconds from 0 to 120. A
   * longer window costs less, and events count that much later.
   *
   * @default Duration.seconds(1)
   */
  readonly batchingWindow?: Duration;

  /**
   * How long the journal and the deltas are kept, in whole days from 2 to 365. A generation stays
   * live for this long, and can be made live only if it is complete until less long ago.
   *
   * @default Duration.days(7)
   */
  readonly retention?: Duration;

  /**
   * The function that folds the streamed events into a new generation, or `false` for none.
   *
   * @default - it runs every hour
   */
  readonly fold?: FoldOptions | false;
}

/** A path, or for Kinesis and Kafka several. */
export type Columns = string | string[];

/** A topic, on Amazon MSK or on brokers of your own. It must keep its records for a day or more. */
export interface KafkaOptions {
  readonly topic: string;

  /** The MSK cluster. Give this or `bootstrapServers`. */
  readonly clusterArn?: string;

  /** Brokers of your own, each as `host:port`. */
  readonly bootstrapServers?: string[];

  /**
   * The whole ARN of the secret that Lambda signs in with.
   *
   * @default - the function's role, on MSK
   */
  readonly secretArn?: string;

  /**
   * What that secret is.
   *
   * @default 'SASL_SCRAM_512_AUTH'
   */
  readonly authentication?:
    'SASL_SCRAM_512_AUTH' | 'SASL_SCRAM_256_AUTH' | 'BASIC_AUTH' | 'CLIENT_CERTIFICATE_TLS_AUTH';

  /** For brokers of your own in a VPC: its subnets. */
  readonly subnetIds?: string[];

  /** And the security group that reaches them. */
  readonly securityGroupId?: string;
}

/** When the fold runs, and with what. */
export interface FoldOptions {
  /**
   * Without timelines, each run loads every tenant again, so the cost follows the number of runs.
   *
   * @default Schedule.rate(Duration.hours(1))
   */
  readonly schedule?: Schedule;

  /**
   * The function's memory, from 512 to 10,240. Lambda gives it processors in proportion. A new
   * account allows only 3,008.
   *
   * @default 3008
   */
  readonly memoryMb?: number;

  /**
   * The function's ephemeral storage, from 512 to 10,240.
   *
   * @default 10240
   */
  readonly diskMb?: number;
}

/** A string or number in an item. A plain string in its place is the `path`. */
export interface ItemAttribute {
  /** Such as `detail.items[0].id`. Within a name, put `\` before `.`, `[`, `]` and `\`. */
  readonly path: string;

  /**
   * What the value must begin with, such as `ADV#`. It is left out of the event.
   *
   * @default - none
   */
  readonly prefix?: string;
}

/** A test of a string, whole number or boolean, as text. Give `equals` or `beginsWith`. */
export interface ItemCondition {
  /** As in `ItemAttribute`. An item that has nothing there fails the test. */
  readonly path: string;

  /** The value must be this, or one of these. */
  readonly equals?: string | string[];

  /** The value must begin with this. */
  readonly beginsWith?: string;
}
