import { ask, resultOf } from '../api/client';
import type { Request, Table } from '../api/types';
import type { Ask } from '../shell/Panel';

type Row = Table['rows'][number];

/** Keeps a spreadsheet from running text as a formula. */
function cell(value: Row[number]): string {
  if (typeof value !== 'string') return String(value ?? '');
  const text = /^[=+\-@\t\r]/.test(value) && !/^-\d+$/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const lines = (rows: Row[]) => rows.map((row) => `${row.map(cell).join(',')}\n`).join('');

/** Several answers' tables become one with all of their columns, and a first that tells them apart. */
export async function answersCsv(asks: Ask[]): Promise<string> {
  const responses = await ask(asks.map(({ request }) => ({ ...request, table: true })));
  const tables = responses.flatMap(({ table }, place) =>
    table ? { label: asks[place]?.label ?? '', table } : [],
  );
  const namesOf = (table: Table) => table.columns.map(({ name }) => name);
  const names = [...new Set(tables.flatMap(({ table }) => namesOf(table)))];
  const rows = tables.flatMap(({ label, table }) => {
    const places = names.map((name) => namesOf(table).indexOf(name));
    return table.rows.map((row) => [label, ...places.map((place) => row[place] ?? null)]);
  });
  const isLabelled = new Set(tables.map(({ label }) => label)).size > 1;
  return lines([['series', ...names], ...rows].map((row) => row.slice(isLabelled ? 0 : 1)));
}

const IDS_PER_PAGE = 20_000;

/** The ids of all who pass the filters, which must name a generation. */
export async function idsCsv(filters: Request): Promise<string> {
  let csv = lines([['user_id']]);
  let after: string | undefined;
  do {
    const [response] = await ask([{ ...filters, op: 'users', limit: IDS_PER_PAGE, after }]);
    const page = resultOf(response);
    csv += lines(page.user_ids?.map((id) => [id]) ?? []);
    after = page.next_after;
  } while (after !== undefined);
  return csv;
}

export function download(title: string, csv: string) {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([csv], { type: 'text/csv' }));
  link.download = `${title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-')}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}
