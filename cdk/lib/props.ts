import type { Duration } from 'aws-cdk-lib';
import type { ThrottleSettings } from 'aws-cdk-lib/aws-apigatewayv2';
import type { Architecture } from 'aws-cdk-lib/aws-lambda';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { GlueBuildOptions } from './glue-props';
import type { StreamOptions } from './stream-props';

/** Settings of a `SparseIndex`. */
export interface SparseIndexProps {
  /**
   * The NAME in `stack://NAME`, unique within an account and region: up to 57 letters, digits,
   * hyphens and underscores, or 51 with a `stream`.
   *
   * @default - the stack's name
   */
  readonly indexName?: string;

  /**
   * Keeps counts live between builds, from a DynamoDB table's stream. `{}` makes a table for it.
   *
   * @default - answers are as of the last build
   */
  readonly stream?: StreamOptions;

  /**
   * Adds a Glue job that builds the index in full, from files or a catalog table.
   *
   * @default - you run the builds
   */
  readonly glueBuild?: GlueBuildOptions;

  /**
   * The functions' processor.
   *
   * @default Architecture.ARM_64
   */
  readonly architecture?: Architecture;

  /**
   * A folder that holds `loader/bootstrap`, `swap/bootstrap` and `query/bootstrap`, as
   * `cargo lambda build` writes them, and with a `stream` also those of `stream-delta` and `fold`.
   *
   * @default - cargo-lambda builds them from the repository that holds this package
   */
  readonly prebuiltFunctions?: string;

  /**
   * The query function's memory, from 512 to 10,240. Half of it is its cache, and Lambda gives it a
   * core for each 1,769.
   *
   * @default 1024
   */
  readonly queryMemoryMb?: number;

  /**
   * Lets API callers ask for `users`, the one answer that shows users' ids.
   *
   * @default false
   */
  readonly allowUserIds?: boolean;

  /**
   * Authorises API callers by bearer token instead of IAM.
   *
   * @default - callers sign their requests and need `grantQuery`
   */
  readonly jwt?: JwtOptions;

  /**
   * Origins whose pages may call the API, such as `https://app.example.com`.
   *
   * @default - none
   */
  readonly corsOrigins?: string[];

  /**
   * The request rate above which the API answers 429, for all callers together.
   *
   * @default - 100 requests a second, in bursts of 200
   */
  readonly throttle?: ThrottleSettings;

  /**
   * A generation whose users or tenants fell by more than this is refused unless forced. A whole
   * number from 0 to 100.
   *
   * @default 50
   */
  readonly maxShrinkPercent?: number;

  /**
   * The age of the active generation that raises an alarm.
   *
   * @default Duration.hours(26)
   */
  readonly maxIndexAge?: Duration;

  /**
   * The age of the last build that raises an alarm, where a fold keeps renewing the generation.
   *
   * @default Duration.days(8)
   */
  readonly maxBuildAge?: Duration;

  /**
   * The API's 99th percentile latency that raises an alarm.
   *
   * @default Duration.seconds(3)
   */
  readonly maxLatency?: Duration;

  /**
   * Notified when an alarm fires and when it clears.
   *
   * @default - alarms notify no one
   */
  readonly alarmTopic?: ITopic;

  /**
   * How long function logs and access logs are kept.
   *
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: RetentionDays;

  /**
   * Whether deleting the stack also deletes the bucket, the tables and the logs.
   *
   * @default false
   */
  readonly deleteData?: boolean;
}

/** The bearer tokens that the API accepts. */
export interface JwtOptions {
  /** The identity provider's URL, as in the `iss` claim. */
  readonly issuer: string;

  /** A token must be meant for one of these. */
  readonly audience: string[];

  /**
   * A token must have one of these scopes. Requiring one keeps ID tokens out.
   *
   * @default - no scope is required
   */
  readonly scopes?: string[];

  /**
   * The claim that lists the tenants a caller may see, on every route.
   *
   * @default - every caller sees every tenant
   */
  readonly tenantClaim?: string;
}
