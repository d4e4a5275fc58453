// Indexes that lack something or change, and servers that refuse, lag or stop.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import type { Page, Route } from 'playwright-core';
import { settled } from '../harness/browser';
import { scratch, type Server } from '../harness/server';
import { build } from './lake';
import {
  click,
  exported,
  index,
  open,
  panel,
  serveDuring,
  stats,
  visit,
  visitWithClock,
  whole,
} from './page';

const shown = async (page: Page) => (await stats(panel(page, 'Active users'))).Users;
const users = async (server: Server, days: number) =>
  whole((await server.ask({ tenant: 'shop', days })).results[0]?.users);

/** Moves the page's clock on, by default past its next look at the server, until `text` shows. */
async function pollUntil(page: Page, text: string, stepMs = 5000) {
  for (let tries = 0; !(await page.getByText(text).first().isVisible()); tries++) {
    assert.ok(tries < 3000, `"${text}" never came`);
    await page.clock.fastForward(stepMs);
  }
}

test('an empty index says what to do, and the page follows its first build and a swap', async (t) => {
  const folder = scratch();
  const server = await serveDuring(t, folder);
  const page = await visitWithClock(t, server);
  await page.getByText('sparse-index build').waitFor();
  await build({ index: folder, users: 100 });
  await pollUntil(page, 'Top events');
  assert.equal(await shown(page), await users(server, 30));

  // With its clock all but stopped, only the answer to a click can tell the page of the swap.
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 60_000);
  const old = await users(server, 7);
  await build({ index: folder, users: 300 });
  while ((await users(server, 7)) === old);
  await click(page, '7 days');
  const { generation } = await server.ask({ tenant: 'shop', days: 7 });
  await pollUntil(page, generation, 1);
  await page.clock.resume();
  assert.equal(await shown(page), await users(server, 7));
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('a stopped server leaves no stale figure, and the page recovers with it', async (t) => {
  const server = await serveDuring(t, index);
  const page = await visitWithClock(t, server);
  await settled(page);
  await server.stop();
  await click(page, '7 days');
  assert.match(await panel(page, 'Active users').getByRole('alert').innerText(), /is running/);
  assert.equal(await page.locator('.stats').count(), 0);
  await pollUntil(page, 'Not connected');
  const again = await serveDuring(t, index, [], new URL(server.url).host);
  await pollUntil(page, 'Fresh through');
  assert.equal(await shown(page), await users(again, 7));
});

test('a late answer never replaces a newer one', async (t) => {
  const server = await serveDuring(t, index);
  const page = await open(t, server);
  const held: Route[] = [];
  await page.route('**/v1/batch', (route) =>
    route.request().postData()?.includes('"days":7') ? void held.push(route) : route.continue(),
  );
  await click(page, '7 days');
  assert.equal(await panel(page, 'Active users').getAttribute('aria-busy'), 'true');
  await click(page, '90 days');
  await settled(page);
  assert.ok(held.length > 0);
  await Promise.all(held.map((route) => route.continue()));
  await Promise.all(held.map((route) => route.request().response()));
  assert.equal(await shown(page), await users(server, 90));
});

test('a token for one tenant shows that one, and stays out of addresses and code', async (t) => {
  const [token, tokens] = ['a-token-for-the-kiosk', join(scratch(), 'tokens')];
  writeFileSync(tokens, JSON.stringify({ token, tenants: ['kiosk'] }), { mode: 0o600 });
  const server = await serveDuring(t, index, ['--tokens', tokens]);
  const page = await visit(t, server);
  await page.getByLabel('Token').fill('not-the-right-token');
  await click(page, 'Sign in');
  assert.match(await page.getByRole('alert').innerText(), /does not know that token/);
  await page.getByLabel('Token').fill(token);
  await click(page, 'Sign in');
  await click(page, 'Funnel', 'link');
  const curl = await exported(panel(page, 'Funnel'), 'Copy as curl');
  assert.match(curl, /Bearer \$TOKEN.*"tenant":"kiosk"/);
  assert.ok(!`${curl} ${page.url()}`.includes(token));
  await page.getByRole('combobox', { name: 'Tenant' }).click();
  assert.deepEqual(await page.getByRole('listbox').locator('bdi').allInnerTexts(), ['kiosk']);

  await page.goto(`${server.url}?tenant=shop`);
  await page.getByText('You may not see this').waitFor();
  await click(page, 'Sign out');
  await page.getByLabel('Token').waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test('a sets-only index answers what it can, and names the option for the rest', async (t) => {
  const server = await serveDuring(t, await build({ users: 100, setsOnly: true }));
  const page = await open(t, server);
  assert.equal(await shown(page), await users(server, 30));
  await click(page, 'Audiences', 'link');
  await panel(page, 'Commonest sets of events').getByRole('table').waitFor();
  assert.match(await page.locator('main').innerText(), /--property.*--allow-user-ids/s);
  for (const view of ['Funnel', 'Retention', 'Next steps', 'Attribution', 'Values']) {
    await click(page, view, 'link');
    assert.match(await panel(page, view).getByRole('status').innerText(), /--sets-only/);
  }
});

test('a live figure moves by itself', async (t) => {
  const server = await serveDuring(t, await build({ users: 100 }), [
    '--live',
    '--today',
    '2026-06-30',
  ]);
  const page = await visitWithClock(t, server);
  await page.getByText('New events count as they arrive').waitFor();
  const before = Number(await shown(page));
  const event = {
    tenant: 'shop',
    user_id: 'new',
    event: 'Refund',
    timestamp: '2026-06-30T20:00:00Z',
  };
  await fetch(`${server.url}v1/ingest`, { method: 'POST', body: JSON.stringify(event) });
  await pollUntil(page, 'Refund');
  await panel(page, 'Active users')
    .getByText(whole(before + 1), { exact: true })
    .waitFor();
});
