// Times the page on an index's largest tenant: npm run bench -- INDEX [CLICKS_PER_VIEW]

import { resolve } from 'node:path';
import { launch } from '../harness/browser';
import { seeded } from '../harness/random';
import { serve } from '../harness/server';

declare global {
  /** When the last click, or the page's load, was drawn in full: milliseconds after it. */
  var drawn: Promise<number>;
}

const TIMER = `
  const untilDrawn = (start) => new Promise(function look(done) {
    requestAnimationFrame(() => {
      if (!document.querySelector('body:has([aria-busy]):not(:has([aria-busy=true]))')) return look(done);
      // A message comes after this frame is painted.
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => done(performance.now() - start);
      port2.postMessage(null);
    });
  });
  globalThis.drawn = untilDrawn(0);
  addEventListener('click', ({ timeStamp }) => (globalThis.drawn = untilDrawn(timeStamp)), true);
`;

/** Dates, comparison, breakdowns, periods, models and the like: whatever one click changes. */
const CHOICES =
  '.segments [aria-pressed=false], .check input, [aria-label="Next steps"] tbody tr:first-child a';

const [index, clicksPerView = '30'] = process.argv.slice(2);
if (!index) throw new Error('name an index: npm run bench -- INDEX');
const location = index.includes('://') ? index : resolve(process.env.INIT_CWD ?? '.', index);
const [server, browser] = await Promise.all([serve(location), launch()]);
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
const drawn = () => page.evaluate(() => globalThis.drawn);
await page.addInitScript(TIMER);
// Chromium is busy for a while after it starts, which a person's browser is not.
await page.waitForTimeout(3000);
await page.goto(server.url);
console.log(
  `first view, with nothing cached by the server or the browser: ${(await drawn()).toFixed(0)} ms`,
);
console.log(`tenant: ${await page.getByRole('combobox', { name: 'Tenant' }).inputValue()}`);

/** The longest wait for an answer since the last call; 0 if nothing was asked. */
const waited = () =>
  page.evaluate(() => {
    const all = performance.getEntriesByType('resource') as PerformanceResourceTiming[];
    performance.clearResourceTimings();
    const asked = all.filter(({ name }) => name.endsWith('/batch'));
    return Math.max(0, ...asked.map((it) => it.responseEnd - it.requestStart));
  });

const { oneOf } = seeded(20_260_630);
const clicks: { view: string; ms: number; wait: number; search: string }[] = [];
const views = await page.locator('nav a').allInnerTexts();
for (const view of views) {
  // Each view begins with its own defaults.
  await page.goto(`${server.url}?view=${view === 'Overview' ? 'values' : 'overview'}`);
  await drawn();
  let target = page.locator('nav').getByText(view);
  for (let done = 0; done < Number(clicksPerView); done++) {
    await waited();
    await target.click();
    const ms = await drawn();
    const search = decodeURIComponent(new URL(page.url()).search);
    clicks.push({ view, ms, wait: await waited(), search });
    // Some mixes pass the limit of one answer, such as each day by each of many campaigns.
    if (await page.getByRole('alert').count()) {
      console.log(`refused: ${search}`);
      await page.goBack();
      await page.locator(CHOICES).first().waitFor();
    }
    target = oneOf(await page.locator(CHOICES).all());
  }
}
await Promise.all([browser.close(), server.stop()]);

function summary(some: typeof clicks) {
  const at = (share: number, time: 'ms' | 'wait' = 'ms') =>
    some.map((it) => Math.round(it[time])).sort((a, b) => a - b)[
      Math.ceil(share * some.length) - 1
    ];
  return {
    clicks: some.length,
    'p50 ms': at(0.5),
    'p95 ms': at(0.95),
    'max ms': at(1),
    'server p95 ms': at(0.95, 'wait'),
  };
}

console.table({
  ...Object.fromEntries(
    views.map((view) => [view, summary(clicks.filter((it) => it.view === view))]),
  ),
  'all clicks': summary(clicks),
  'not in the page’s cache': summary(clicks.filter(({ wait }) => wait > 0)),
});
console.log('slowest:');
for (const { ms, wait, search } of clicks.sort((a, b) => b.ms - a.ms).slice(0, 8)) {
  console.log(
    `${ms.toFixed(0).padStart(6)}  ms, ${wait.toFixed(0).padStart(4)} for the server  ${search}`,
  );
}
