import type { Duration } from 'aws-cdk-lib';
import type { Schedule } from 'aws-cdk-lib/aws-events';

/** A Glue job that builds the index in full with Spark. Give `paths` or `table`. */
export interface GlueBuildOptions {
  /**
   * The files or folders of events, or the folder of a DynamoDB export, as `s3://BUCKET/KEY`. The
   * job is allowed to read them.
   *
   * @default - see `table`
   */
  readonly paths?: string[];

  /**
   * The events' table in the Glue Data Catalog. The job is allowed to read it.
   *
   * @default - see `paths`
   */
  readonly table?: CatalogTable;

  /**
   * When the job runs. Glue takes only `Schedule.cron`.
   *
   * @default - only when it is started by hand
   */
  readonly schedule?: Schedule;

  /**
   * How far the input may be behind the source table, in whole minutes. Each build is taken to be
   * complete until its start less this. Required with a `stream`, unless the input is an export.
   *
   * @default - the build does not say until when it is complete
   */
  readonly completeUntilLag?: Duration;

  /**
   * Further words of the job's command line, such as `['--timezone', 'Europe/Paris']`, or
   * `['--property', 'campaign']`.
   *
   * @default - none
   */
  readonly options?: string[];

  /**
   * The number of G.1X workers, the driver included.
   *
   * @default 10
   */
  readonly workers?: number;

  /**
   * How long a run may take, in whole minutes up to seven days.
   *
   * @default Duration.hours(4)
   */
  readonly timeout?: Duration;
}

/** A table in the Glue Data Catalog of the stack's account and region. */
export interface CatalogTable {
  /** `DATABASE.TABLE`. */
  readonly name: string;

  /** The folder that holds the table's files, as `s3://BUCKET/KEY`. */
  readonly location: string;

  /**
   * The table's format.
   *
   * @default - a Hive table of plain files
   */
  readonly format?: 'iceberg' | 'delta';
}
