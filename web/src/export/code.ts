// Requests, as a person would write them outside the page.

import type { Request } from '../api/types';

export interface Target {
  /** The index, as commands name it. */
  index: string;
  /** The URL that `v1` is under. */
  server: string;
  needsToken: boolean;
}

const quote = (word: string) =>
  /^[\w./:,@%+-][\w./:,@%+=-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

const given = (fields: object) => Object.entries(fields).filter(([, it]) => it !== undefined);

function option(name: string, value: unknown): string[] {
  const flag = `--${name.replaceAll('_', '-')}`;
  if (typeof value === 'boolean') return value ? [flag] : [];
  if (Array.isArray(value)) return value.flatMap((it) => option(name, it));
  const text = String(value);
  return [`${flag}${text.startsWith('-') ? '=' : ' '}${quote(text)}`];
}

function command({ op, steps, prefix, where, properties, ...rest }: Request, index: string) {
  const pairs = Object.entries(properties ?? {}).flatMap(([name, values]) =>
    values.map((value) => `${name}=${value ?? ''}`),
  );
  const options = given({ ...rest, where: JSON.stringify(where), property: pairs });
  // The command reads a step that looks like JSON as JSON.
  const events =
    steps
      ?.map((step) => (/^\s*\{/.test(String(step)) ? { event: step } : step))
      .map((step) => (typeof step === 'object' ? JSON.stringify(step) : step)) ?? prefix;
  return [
    `sparse-index ${op} ${quote(index)}`,
    ...options.flatMap(([name, value]) => option(name, value)),
    ...(events?.length ? ['--', ...events.map((event) => quote(String(event)))] : []),
  ].join(' ');
}

function curl({ op, ...fields }: Request, { server, needsToken }: Target) {
  const header = needsToken ? ' -H "Authorization: Bearer $TOKEN"' : '';
  return `curl ${quote(`${server}v1/${op}`)}${header} -d ${quote(JSON.stringify(fields))}`;
}

function literal(value: unknown): string {
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (typeof value !== 'object') return JSON.stringify(value);
  const entries = given(value).map(([key, it]) => `${literal(key)}: ${literal(it)}`);
  return `{${entries.join(', ')}}`;
}

function python({ op, ...fields }: Request) {
  const keyword = (name: string) => (['from', 'return'].includes(name) ? `${name}_` : name);
  const lines = given(fields).map(([name, value]) => `    ${keyword(name)}=${literal(value)},\n`);
  return `print(index.${op}(\n${lines.join('')}))`;
}

export const LANGUAGES = {
  command: (requests, { index }) => requests.map((it) => command(it, index)).join('\n'),
  curl: (requests, target) => requests.map((it) => curl(it, target)).join('\n'),
  Python: (requests, { index }) =>
    [`import sparse_index as si\n\nindex = si.open(${literal(index)})`]
      .concat(requests.map(python))
      .join('\n'),
} satisfies Record<string, (requests: Request[], target: Target) => string>;
