// The context keys that the app reads, and what to say of any other.

import { distance } from 'fastest-levenshtein';
import { GLUE_BUILD_KEYS } from '../lib/glue-validation';
import { FOLD_KEYS, STREAM_KEYS } from '../lib/stream-validation';

const KEYS = [
  'stackName',
  'indexName',
  'stream',
  'glueBuild',
  'architecture',
  'prebuiltFunctions',
  'queryMemoryMb',
  'allowUserIds',
  'jwtIssuer',
  'jwtAudience',
  'jwtScopes',
  'jwtTenantClaim',
  'corsOrigins',
  'rateLimit',
  'burstLimit',
  'maxShrinkPercent',
  'maxIndexAgeHours',
  'maxBuildAgeHours',
  'maxLatencyMs',
  'alarmTopicArn',
  'logRetentionDays',
  'deleteData',
  'reset',
] as const;

export type Key = (typeof KEYS)[number];

/** The fields of the JSON settings that name their unit, as a prop's `Duration` need not. */
const FIELDS_WITH_UNITS: Record<string, string> = {
  batchingWindow: 'batchingWindowSeconds',
  retention: 'retentionDays',
  completeUntilLag: 'completeUntilLagMinutes',
  timeout: 'timeoutMinutes',
};

const asFields = (props: string[]) => props.map((prop) => FIELDS_WITH_UNITS[prop] ?? prop);

export const STREAM_FIELDS = asFields(
  STREAM_KEYS.filter((prop) => prop !== 'table' && prop !== 'kinesis'),
);
export const GLUE_BUILD_FIELDS = asFields(GLUE_BUILD_KEYS);

const instead = (...keys: Key[]) => `is not a setting; use ${keys.join(' and ')}`;
const inside = (key: Key) => `belongs inside context ${key}, which is JSON`;

/** What a stray key may have been meant as, with the advice for it. The first that fits wins. */
const MEANINGS: [string, string][] = [
  ['jwt', instead('jwtIssuer', 'jwtAudience')],
  ['throttle', instead('rateLimit', 'burstLimit')],
  ...KEYS.map((key): [string, string] => [key, instead(key)]),
  ...[...STREAM_FIELDS, ...FOLD_KEYS].map((field): [string, string] => [field, inside('stream')]),
  ...GLUE_BUILD_FIELDS.map((field): [string, string] => [field, inside('glueBuild')]),
];

/** The CDK's feature flags, lookups and own settings. */
const OF_THE_CDK = /^@|:|^(acknowledged-issue-numbers|cli-telemetry)$/;

/** Refuses a key that looks meant for this app, and returns those that look meant for another. */
export function checkContextKeys(given: string[]): string[] {
  const known: readonly string[] = KEYS;
  const strays = given.filter((key) => !known.includes(key) && !OF_THE_CDK.test(key));
  for (const stray of strays) {
    const advice = adviceFor(stray);
    if (advice) throw new Error(`context ${stray} ${advice}`);
  }
  return strays;
}

function adviceFor(stray: string): string | undefined {
  const typed = plain(stray);
  const first = (fits: (name: string) => boolean) =>
    MEANINGS.find(([name]) => fits(plain(name)))?.[1];
  const within = (typos: number) =>
    typos * 3 <= typed.length ? first((name) => distance(name, typed) <= typos) : undefined;

  const owner = (['stream', 'glueBuild'] as const).find((key) => typed.startsWith(plain(key)));
  return (
    within(0) ??
    within(1) ??
    (owner && inside(owner)) ??
    within(2) ??
    (typed.length >= 4 ? first((name) => name.includes(typed)) : undefined) ??
    within(3) ??
    first((name) => (name.length >= 8 && typed.includes(name)) || sharesStem(name, typed))
  );
}

/** As `alarmEmail` does with `alarmTopicArn`. */
function sharesStem(name: string, typed: string): boolean {
  const stems = ['jwt', 'alarm', 'cors', 'logretention', 'delete', 'fold'];
  stems.push('maxindexage', 'maxbuildage', 'maxlatency', 'maxshrink');
  return stems.some((stem) => name.startsWith(stem) && typed.startsWith(stem));
}

function plain(key: string): string {
  return key.toLowerCase().replace(/[^a-z0-9]/g, '');
}
