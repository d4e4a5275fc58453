import { text, texts } from './checks';
import { checkMappingSize, commonOptions } from './stream-mapping';
import type { StreamOptions } from './stream-props';

const PRESETS = ['segment', 'amplitude', 'mixpanel', 'posthog', 'snowplow', 'ga4'];

export type ColumnOptions = ReturnType<typeof columnsOf>;

/** How the JSON of Kinesis or Kafka becomes events: the options of `build`, by their flags' names. */
export function columnsOf(stream: StreamOptions) {
  const { preset, inputTimezone, nullValues, properties = {} } = stream;
  const { noTenant, timeFormat } = commonOptions(stream);
  for (const key of ['where', 'keys'] as const) {
    if (stream[key] !== undefined) throw new Error(`stream.${key} is only for a DynamoDB table`);
  }
  if (preset !== undefined && !PRESETS.includes(preset)) {
    throw new Error(`stream.preset must be one of ${PRESETS.join(', ')}, not "${preset}"`);
  }
  if (inputTimezone !== undefined && !isZone(text('stream.inputTimezone', inputTimezone))) {
    throw new Error(`stream.inputTimezone must be such as Europe/Berlin, not "${inputTimezone}"`);
  }
  const roles = ['tenant', 'user', 'event', 'time', 'value', 'order', 'id'] as const;
  return checkMappingSize({
    ...Object.fromEntries(
      roles.map((role) => [`${role}-column`, paths(`stream.${role}`, stream[role])]),
    ),
    property: Object.entries(properties).flatMap(([name, given]) =>
      (paths(`stream.properties.${name}`, given) ?? []).map((path) => `${name}=${path}`),
    ),
    preset,
    'no-tenant': noTenant,
    'time-format': timeFormat,
    'input-timezone': inputTimezone,
    'null-value': nullValues && texts('stream.nullValues', nullValues),
  });
}

function paths(what: string, given: unknown): string[] | undefined {
  if (given === undefined) return undefined;
  const listed = texts(what, [given].flat());
  if (listed.length === 0 || listed.includes('')) throw new Error(`${what} must name a column`);
  return listed;
}

function isZone(timeZone: string): boolean {
  try {
    return /^[A-Za-z]/.test(new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}
