import { checkKeys, text, texts } from './checks';
import type { Columns, ItemAttribute, ItemCondition, StreamOptions } from './stream-props';

/** A function's environment and an SSM parameter hold 4 KB, and the configuration needs half. */
const MAX_MAPPING_BYTES = 2048;
const MAX_PROPERTIES = 16;

const NAME = String.raw`(?:[^.[\]\\]|\\.)+`;
const PATH = new RegExp(String.raw`^${NAME}(?:\.${NAME}|\[\d{1,9}\])*$`, 's');

export type Mapping = ReturnType<typeof mappingOf>;

/**
 * How items become events, in the stream and in an export. A mistake that got through would stop
 * the stream function from starting, so every value is checked.
 */
export function mappingOf(stream: StreamOptions, tableKeys?: string[]) {
  const { where = [], keys, properties } = stream;
  const { noTenant, timeFormat } = commonOptions(stream);
  for (const key of ['preset', 'inputTimezone', 'nullValues'] as const) {
    if (stream[key] !== undefined) throw new Error(`stream.${key} is only for Kinesis and Kafka`);
  }
  if (!Array.isArray(where)) throw new Error('stream.where must be a list of conditions');
  const detail = (key: 'value' | 'order' | 'id') =>
    stream[key] === undefined ? undefined : path(`stream.${key}`, stream[key]);
  const property = ([name, given]: [string, unknown]) =>
    [name, path(`stream.properties.${name}`, given)] as const;

  return checkMappingSize({
    tenant: attribute('stream.tenant', stream.tenant),
    noTenant,
    user: attribute('stream.user', stream.user),
    event: attribute('stream.event', stream.event),
    time: attribute('stream.time', stream.time),
    timeFormat,
    where: where.map((one, index) => condition(`stream.where[${index}]`, one)),
    value: detail('value'),
    order: detail('order'),
    id: detail('id'),
    properties: properties && Object.fromEntries(Object.entries(properties).map(property)),
    keys: keys === undefined ? tableKeys : texts('stream.keys', keys),
  });
}

/** Checks what every kind of source takes alike. */
export function commonOptions(stream: StreamOptions) {
  const { noTenant, timeFormat, properties = {} } = stream;
  if (noTenant !== undefined && typeof noTenant !== 'boolean') {
    throw new Error('stream.noTenant must be true or false');
  }
  if (noTenant && stream.tenant !== undefined) {
    throw new Error('give stream.tenant or stream.noTenant, not both');
  }
  if (timeFormat !== undefined && !text('stream.timeFormat', timeFormat).includes('%')) {
    throw new Error(`stream.timeFormat must be a pattern such as %d/%m/%Y, not "${timeFormat}"`);
  }
  const names = Object.keys(properties);
  checkKeys('stream.properties', properties, names);
  if (names.length > MAX_PROPERTIES || names.some((name) => name === '' || name.includes('='))) {
    throw new Error(`stream.properties takes up to ${MAX_PROPERTIES} names, none empty or with =`);
  }
  return { noTenant, timeFormat };
}

export function checkMappingSize<T>(mapping: T): T {
  if (Buffer.byteLength(JSON.stringify(mapping)) > MAX_MAPPING_BYTES) {
    throw new Error(
      `the stream's mapping is over ${MAX_MAPPING_BYTES} bytes; shorten stream.where or its paths`,
    );
  }
  return mapping;
}

function attribute(what: string, given?: Columns | ItemAttribute): ItemAttribute | undefined {
  if (given === undefined) return undefined;
  if (typeof given === 'string' || Array.isArray(given)) return { path: path(what, given) };
  checkKeys(what, given, ['path', 'prefix']);
  return {
    path: path(`${what}.path`, given.path),
    prefix: given.prefix === undefined ? undefined : text(`${what}.prefix`, given.prefix),
  };
}

function condition(what: string, given: ItemCondition): ItemCondition {
  checkKeys(what, given, ['path', 'equals', 'beginsWith']);
  const { equals, beginsWith } = given;
  if ((equals === undefined) === (beginsWith === undefined)) {
    throw new Error(`${what} must have one of equals and beginsWith`);
  }
  const where = path(`${what}.path`, given.path);
  if (equals === undefined) {
    return { path: where, beginsWith: text(`${what}.beginsWith`, beginsWith) };
  }
  const values = [equals].flat().map((value) => text(`${what}.equals`, value));
  if (values.length === 0) throw new Error(`${what}.equals is empty, so no item would count`);
  return { path: where, equals: values };
}

function path(what: string, given: unknown): string {
  const spelled = text(what, given);
  if (!PATH.test(spelled)) {
    throw new Error(`${what} must be a path such as detail.items[0].id, not "${spelled}"`);
  }
  return spelled;
}
