// Props that context gives as JSON: as they are, but for the fields that JSON cannot spell.

import { Duration } from 'aws-cdk-lib';
import { Schedule } from 'aws-cdk-lib/aws-events';
import type { FoldOptions, GlueBuildOptions, StreamOptions } from '../lib';
import { checkKeys, text } from '../lib/checks';
import { FOLD_KEYS } from '../lib/stream-validation';
import type { Context } from './context';
import { GLUE_BUILD_FIELDS, type Key, STREAM_FIELDS } from './keys';

type Fields = Record<string, unknown>;

export function readStream(context: Context): StreamOptions | undefined {
  const given = readObject(context, 'stream', STREAM_FIELDS);
  if (given === undefined) return undefined;

  const { batchingWindowSeconds: window, retentionDays, fold, ...stream } = given;
  return {
    ...stream,
    batchingWindow:
      window === 0
        ? Duration.seconds(0)
        : duration('stream.batchingWindowSeconds', window, Duration.seconds),
    retention: duration('stream.retentionDays', retentionDays, Duration.days),
    fold: readFold(fold),
  };
}

export function readGlueBuild(context: Context): GlueBuildOptions | undefined {
  const given = readObject(context, 'glueBuild', GLUE_BUILD_FIELDS);
  if (given === undefined) return undefined;

  const { completeUntilLagMinutes: lag, timeoutMinutes, ...build } = given;
  return {
    ...build,
    schedule: schedule('glueBuild.schedule', build.schedule),
    completeUntilLag: duration('glueBuild.completeUntilLagMinutes', lag, Duration.minutes),
    timeout: duration('glueBuild.timeoutMinutes', timeoutMinutes, Duration.minutes),
  };
}

function readFold(given: unknown): FoldOptions | false | undefined {
  if (given === undefined || given === false) return given;
  checkKeys('context stream.fold', given, FOLD_KEYS);
  const fold = given as Fields;
  return { ...fold, schedule: schedule('stream.fold.schedule', fold.schedule) };
}

function readObject(context: Context, key: Key, known: string[]): Fields | undefined {
  const given = context.json(key);
  if (given !== undefined) checkKeys(`context ${key}`, given, known);
  return given as Fields | undefined;
}

function duration(
  what: string,
  amount: unknown,
  inUnits: (amount: number) => Duration,
): Duration | undefined {
  if (amount === undefined) return undefined;
  if (typeof amount !== 'number' || amount <= 0) {
    throw new Error(`context ${what} must be a positive number`);
  }
  return inUnits(amount);
}

function schedule(what: string, given: unknown): Schedule | undefined {
  if (given === undefined) return undefined;
  const expression = text(`context ${what}`, given);
  if (!/^(rate\(\d+ (minute|hour|day)s?\)|cron\((\S+ ){5}\S+\))$/.test(expression)) {
    throw new Error(
      `context ${what} must be like rate(6 hours) or cron(0 3 * * ? *), not "${expression}"`,
    );
  }
  return Schedule.expression(expression);
}
