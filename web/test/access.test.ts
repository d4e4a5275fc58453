// Screen readers, keyboards and phones.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { settled } from '../harness/browser';
import type { Question } from '../src/state/question';
import { click, open, panel, server, table, VIEW_NAMES, whole } from './page';

const BUSY: Question = {
  days: 21,
  by: 'country',
  compare: true,
  who: {
    join: 'or',
    terms: [{ event: 'View', at_least: 2, properties: { campaign: ['mail'] } }, { event: 'Cart' }],
  },
};

async function seriousFaults(page: Page, only?: string[]) {
  const { violations } = await page.evaluate(
    (runOnly) =>
      (window as unknown as { axe: typeof axe }).axe.run({
        runOnly,
        preload: false,
        resultTypes: ['violations'],
      }),
    only,
  );
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

test('axe finds nothing serious in any view, nor in an open list', async (t) => {
  const page = await open(t, server, BUSY);
  await page.evaluate(axe.source);
  for (const view of VIEW_NAMES) {
    await click(page, view, 'link');
    await settled(page);
    assert.deepEqual(await seriousFaults(page), [], view);
  }
  await page.getByRole('combobox', { name: 'Values of' }).click();
  assert.deepEqual(await seriousFaults(page), []);
});

test('every view fits a phone, and the dark theme has enough contrast', async (t) => {
  const page = await open(t, server, BUSY, { width: 360, height: 700 });
  await page.evaluate(axe.source);
  await page.getByLabel('Theme').selectOption('Dark');
  for (const view of VIEW_NAMES.slice(1)) {
    await click(page, view, 'link');
    await click(page, 'Change the question');
    await settled(page);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
    if (['Funnel', 'Retention'].includes(view)) {
      assert.deepEqual(await seriousFaults(page, ['color-contrast']), [], view);
    }
  }
});

test('a keyboard edits a funnel and reads a chart', async (t) => {
  const page = await open(t, server, { view: 'funnel' });
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.getByRole('link', { name: 'Values' }).focus();
  await press('Tab', 's', 'e', 'a', 'Enter');
  // Leaving an open list chooses nothing.
  await press('ArrowDown', 'Tab');
  assert.deepEqual((await table(panel(page, 'Funnel'), 'Users by Step', ['Step'])).flat(), [
    '1. Search',
    '2. Cart',
    '3. Purchase',
  ]);

  await page.getByRole('link', { name: 'Overview' }).press('Enter');
  await page.getByRole('img', { name: 'Users by Day' }).focus();
  await press('End', 'ArrowLeft');
  const { results } = await server.ask({ tenant: 'shop', days: 1, through: '2026-06-29' });
  assert.equal(
    await page.locator('[aria-live] .tip').textContent(),
    `Jun 29, 2026Active users ${whole(results[0]?.users)}`,
  );
});
