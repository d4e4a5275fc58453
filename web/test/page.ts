// Opens the page, and reads it as a person would.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { after, type TestContext } from 'node:test';
import type { Locator, Page } from 'playwright-core';
import { launch, settled } from '../harness/browser';
import { serve, type Server } from '../harness/server';
import { type Question, writeQuestion } from '../src/state/question';
import { build } from './lake';

export const VIEW_NAMES = [
  'Overview',
  'Audiences',
  'Trends',
  'Funnel',
  'Retention',
  'Next steps',
  'Attribution',
  'Values',
];

export const index = await build();
export const server = await serve(index, ['--allow-user-ids']);
const browser = await launch();
after(() => Promise.all([browser.close(), server.stop()]));

export async function serveDuring(t: TestContext, ...args: Parameters<typeof serve>) {
  const server = await serve(...args);
  t.after(server.stop);
  return server;
}

const DESKTOP = { width: 1100, height: 700 };

/** The test fails if the page throws, breaks its security policy or calls another host. */
function watch(t: TestContext, page: Page, tidy: () => Promise<unknown>) {
  page.setDefaultTimeout(20_000);
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(`a script showed ${dialog.message()}`));
  page.on('request', (it) => it.url().startsWith('http://127.0.0.1:') || faults.push(it.url()));
  page.on('console', (it) => /Content.Security.Policy/i.test(it.text()) && faults.push(it.text()));
  t.after(async () => {
    await tidy();
    assert.deepEqual(faults, []);
  });
}

// A new window takes longer than most tests, so they take turns in one.
const shared = await browser.newPage();

/** Loads the page, without waiting for an answer. */
export async function visit(
  t: TestContext,
  server: Server,
  question: Question = {},
  size = DESKTOP,
) {
  watch(t, shared, async () => {
    await shared.evaluate(() => [localStorage, sessionStorage].forEach((it) => it.clear()));
    await shared.unrouteAll();
    shared.removeAllListeners();
  });
  await shared.setViewportSize(size);
  await shared.goto(server.url + writeQuestion(question));
  return shared;
}

export async function open(...args: Parameters<typeof visit>) {
  const page = await visit(...args);
  await settled(page);
  return page;
}

/** Loads it in a window of its own, whose clock the test can move. */
export async function visitWithClock(t: TestContext, server: Server) {
  const page = await browser.newPage({ viewport: DESKTOP });
  watch(t, page, () => page.close());
  await page.clock.install();
  await page.goto(server.url);
  return page;
}

export const click = (within: Page | Locator, name: string, role: 'button' | 'link' = 'button') =>
  within.getByRole(role, { name, exact: true }).click();

export const panel = (page: Page, name: string) => page.getByRole('region', { name, exact: true });

/** The headline figures, by name. */
export async function stats(within: Locator): Promise<Record<string, string>> {
  await settled(within.page());
  const pairs = await within
    .locator('.stats > div')
    .evaluateAll((all) => all.map((it) => [...it.children].map((part) => part.textContent)));
  return Object.fromEntries(pairs);
}

/** Some columns of a table, a row at a time. */
export async function table(within: Locator, name: string, columns: string[]) {
  await settled(within.page());
  const [head = [], ...rows] = await within
    .getByRole('table', { name, exact: true })
    .evaluate((it: HTMLTableElement) =>
      [...it.rows].map((row) => [...row.cells].map((cell) => cell.textContent)),
    );
  return rows.map((row) => columns.map((column) => row[head.indexOf(column)]));
}

/** The values of a chart's line. */
export async function line(within: Locator, chart: string, label: string) {
  await settled(within.page());
  const show = within.getByRole('button', { name: 'Show the figures' });
  if (await show.count()) await show.click();
  return (await table(within, chart, [label])).flat();
}

export async function downloaded(page: Page, start: () => Promise<void>) {
  const [download] = await Promise.all([page.waitForEvent('download'), start()]);
  return readFile(await download.path(), 'utf8');
}

export async function exported(within: Locator, choice: string) {
  await settled(within.page());
  await within.getByText('Export', { exact: true }).click();
  if (choice === 'Download CSV') return downloaded(within.page(), () => click(within, choice));
  await click(within, choice);
  const code = await within.getByRole('dialog').locator('pre').innerText();
  await click(within, 'Close');
  return code;
}

// Figures as they should read, written apart from the page's own formats.
export const whole = (figure = NaN) => figure.toLocaleString('en');
export const money = (figure?: number | null) =>
  figure?.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const rate = (part = NaN, of = NaN) =>
  `${(Math.round((1000 * part) / of) / 10).toFixed(1)}%`;
