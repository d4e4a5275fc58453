import type { Duration } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { Schedule } from 'aws-cdk-lib/aws-events';

/** The DynamoDB stream that keeps counts live between builds, and how its items become events. */
export interface StreamOptions {
  /**
   * The table that events are put into. Its stream must have new images.
   *
   * @default - `streamArn`, or else a new table with the string keys `PK` and `SK`
   */
  readonly table?: ITable;

  /**
   * The stream of a table that is not in this app, in place of `table`.
   *
   * @default - see `table`
   */
  readonly streamArn?: string;

  /**
   * Where an item has its tenant.
   *
   * @default - the first that it has of `advertiser_id`, `tenant_id` and `tenant`
   */
  readonly tenant?: string | ItemAttribute;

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
  readonly user?: string | ItemAttribute;

  /**
   * Where an item has its event's name.
   *
   * @default - the first that it has of `event_name`, `event_type` and `event`
   */
  readonly event?: string | ItemAttribute;

  /**
   * Where an item has its event's time.
   *
   * @default - the first of `event_time`, `event_timestamp`, `timestamp`, `event_date` and `dt`
   */
  readonly time?: string | ItemAttribute;

  /**
   * A `strftime` pattern for the time, as `build --time-format` takes.
   *
   * @default - the spellings that `build` knows
   */
  readonly timeFormat?: string;

  /**
   * An item is an event only if all of these hold. Others are passed over.
   *
   * @default - every item is an event
   */
  readonly where?: ItemCondition[];

  /**
   * Into how many logs each tenant's changes are divided, from 1 to 16. More lanes shorten
   * the waits of a tenant's writers, and each costs every live query a read.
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

/** When the fold runs, and with what. */
export interface FoldOptions {
  /**
   * Each run loads every tenant again, so the cost follows the number of runs.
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
