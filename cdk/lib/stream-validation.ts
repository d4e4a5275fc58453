import { Token } from 'aws-cdk-lib';
import { CfnTable, type ITable, StreamViewType } from 'aws-cdk-lib/aws-dynamodb';
import { checkKeys, checkRange } from './checks';
import type { FoldOptions, StreamOptions } from './stream-props';
import { hasJson, validateKafka } from './stream-source';

const MAX_LANES = 16;
/** Lambda allows 300, but that would raise the alarm for a stream that lags. */
const MAX_WINDOW_SECONDS = 120;
/** A nightly build needs a journal that reaches back over more than a day. */
const MIN_RETENTION_DAYS = 2;
const MAX_RETENTION_DAYS = 365;
const MIN_FOLD_MB = 512;
const MAX_LAMBDA_MB = 10_240;

const STREAM_ARN = /^arn:[\w-]+:dynamodb:[\w-]+:\d{12}:table\/[\w.-]+\/stream\/\d{4}-[\d:.TZ-]+$/;
const WITHOUT_NEW_IMAGES: unknown[] = [StreamViewType.KEYS_ONLY, StreamViewType.OLD_IMAGE];

export const STREAM_KEYS: (keyof StreamOptions)[] = [
  'table',
  'streamArn',
  'kinesis',
  'kafka',
  'preset',
  'tenant',
  'noTenant',
  'user',
  'event',
  'time',
  'timeFormat',
  'inputTimezone',
  'nullValues',
  'properties',
  'value',
  'order',
  'id',
  'keys',
  'where',
  'lanes',
  'batchingWindow',
  'retention',
  'fold',
];
export const FOLD_KEYS: (keyof FoldOptions)[] = ['schedule', 'memoryMb', 'diskMb'];

/** Checks all but the mapping, which `mappingOf` or `columnsOf` does. */
export function validateStream(stream: StreamOptions): void {
  checkKeys('stream', stream, STREAM_KEYS);
  const { table, streamArn, lanes, batchingWindow, retention, fold } = stream;
  const sources = (['table', 'streamArn', 'kinesis', 'kafka'] as const).filter(
    (key) => stream[key] !== undefined,
  );
  if (sources.length > 1)
    throw new Error(`give stream.${sources[0]} or stream.${sources[1]}, not both`);
  if (table) validateTable(table);
  if (stream.kafka !== undefined) validateKafka(stream.kafka);
  const isKnown = (arn: string) =>
    Token.isUnresolved(arn) || STREAM_ARN.test(arn) || hasJson(stream);
  if (streamArn !== undefined && !isKnown(streamArn)) {
    throw new Error(
      `stream.streamArn must be a table's LatestStreamArn, which ends in /stream/TIME, ` +
        `or a Kinesis stream's ARN, not "${streamArn}"`,
    );
  }
  if (lanes !== undefined) checkRange('stream.lanes', lanes, 1, MAX_LANES);
  if (batchingWindow !== undefined) {
    const seconds = batchingWindow.toSeconds({ integral: false });
    checkRange('the seconds of stream.batchingWindow', seconds, 0, MAX_WINDOW_SECONDS);
  }
  if (retention !== undefined) {
    const days = retention.toDays({ integral: false });
    checkRange('the days of stream.retention', days, MIN_RETENTION_DAYS, MAX_RETENTION_DAYS);
  }
  if (fold !== undefined && fold !== false) validateFold(fold);
}

function validateFold(fold: FoldOptions): void {
  checkKeys('stream.fold', fold, FOLD_KEYS);
  for (const key of ['memoryMb', 'diskMb'] as const) {
    const size = fold[key];
    if (size !== undefined) checkRange(`stream.fold.${key}`, size, MIN_FOLD_MB, MAX_LAMBDA_MB);
  }
}

function validateTable(table: ITable): void {
  const remedy = 'give it a stream of NEW_IMAGE or NEW_AND_OLD_IMAGES';
  if (table.tableStreamArn === undefined) {
    throw new Error(`stream.table has no stream; ${remedy}, or import it with tableStreamArn`);
  }
  // An imported table does not show its view type, so the function checks it too.
  const resource = table.node.defaultChild;
  const specification = resource instanceof CfnTable ? resource.streamSpecification : undefined;
  const view = (specification as CfnTable.StreamSpecificationProperty | undefined)?.streamViewType;
  if (WITHOUT_NEW_IMAGES.includes(view)) {
    throw new Error(`the stream of stream.table is ${view}, which lacks the items; ${remedy}`);
  }
}
