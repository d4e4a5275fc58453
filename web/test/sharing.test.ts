// What leaves the page: addresses, saved views, downloads and code.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { settled } from '../harness/browser';
import { BINARY, run } from '../harness/server';
import { HOSTILE } from './lake';
import {
  click,
  downloaded,
  exported,
  index,
  open,
  panel,
  server,
  stats,
  table,
  VIEW_NAMES,
} from './page';

/** Runs copied code, with the command's output as CSV. */
async function shell(code: string) {
  const command = 'sparse-index() { "$BINARY" "$1" --format csv "${@:2}"; }';
  const env = { ...process.env, BINARY, no_proxy: '127.0.0.1' };
  return (await promisify(execFile)('bash', ['-ec', `${command}\n${code}`], { env })).stdout;
}

test('reload, Back, a saved view and a damaged link all work', async (t) => {
  const page = await open(t, server, { view: 'funnel' });
  const figures = () => stats(panel(page, 'Funnel'));
  const month = await figures();
  await click(page, '7 days');
  const week = await figures();
  assert.notDeepEqual(week, month);
  await page.getByText('Saved views').click();
  await page.getByLabel('Name of this view').fill('This week');
  await click(page, 'Save');
  await page.reload();
  assert.deepEqual(await figures(), week);
  await page.goBack();
  assert.deepEqual(await figures(), month);
  await page.getByText('Saved views').click();
  await click(page, 'This week', 'link');
  assert.deepEqual(await figures(), week);
  await page.goto(`${server.url}?view=funnel&days=-3&steps=[{&who=7&from=2026-13-45`);
  assert.deepEqual(await figures(), month);
});

test('the copied command prints the downloaded CSV', async (t) => {
  const page = await open(t, server, {
    view: 'funnel',
    by: 'campaign',
    properties: { campaign: ['mail', null] },
    who: {
      join: 'or',
      terms: [
        { event: 'Search', not: true },
        { event: 'View', at_least: 2 },
      ],
    },
    first_time: true,
    start: ['Cart', 'Search'],
  });
  for (const view of ['Funnel', 'Retention', 'Next steps', 'Attribution']) {
    await click(page, view, 'link');
    const command = await exported(panel(page, view), 'Copy as command');
    assert.equal(await exported(panel(page, view), 'Download CSV'), await shell(command), command);
  }
});

test('Python gets its own words', async (t) => {
  const span = { from: '2026-06-01', through: '2026-06-20' };
  const question = { view: 'retention', ...span, return: ['Cart'], first_time: true };
  const page = await open(t, server, { ...question, properties: { campaign: [null] } });
  const expected = `import sparse_index as si

index = si.open("${index}")
print(index.retention(
    tenant="shop",
    from_="2026-06-01",
    through="2026-06-20",
    properties={"campaign": [None]},
    every="week",
    return_=["Cart"],
    first_time=True,
))`;
  assert.equal(await exported(panel(page, 'Retention'), 'Copy as Python'), expected);
});

test('hostile names stay text in every view, in downloads and in code', async (t) => {
  const { tenant, events, value } = HOSTILE;
  const steps = events.map((event) => ({ event }));
  const page = await open(
    t,
    server,
    { tenant, steps, by: 'campaign' },
    { width: 900, height: 700 },
  );
  assert.deepEqual(
    (await table(panel(page, 'Top events'), 'Users by Event', ['Event'])).flat(),
    events,
  );
  assert.equal(await page.getByRole('combobox', { name: 'Tenant' }).inputValue(), tenant);
  for (const view of VIEW_NAMES.slice(1)) {
    await click(page, view, 'link');
    await settled(page);
    assert.equal(await page.locator('main :is(img, script, b, [role=alert])').count(), 0, view);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 900, view);
  }

  await click(page, 'Funnel', 'link');
  const funnel = panel(page, 'Funnel');
  assert.deepEqual(
    await table(funnel, 'Conversion by campaign', ['campaign', 'Entered', 'Converted']),
    [[value, '6', '1']],
  );
  const csv = await exported(funnel, 'Download CSV');
  assert.match(csv, /,'@SUM.*,"'=1\+1,""'\$\(echo no\)",/);
  assert.equal(await shell(await exported(funnel, 'Copy as command')), csv);
  const { results } = JSON.parse(await shell(await exported(funnel, 'Copy as curl')));
  assert.deepEqual(
    results[0].steps.map((it: { users: number }) => it.users),
    [6, 5, 4, 3, 2, 1],
  );

  await click(page, 'Audiences', 'link');
  const ids = await run('users', index, '--tenant', tenant, '--days', '30', '--format', 'csv');
  assert.equal(await downloaded(page, () => click(page, 'Download user ids')), ids.stdout);
});
