// Makes docs/explorer.png from the demo, or from the index that is named.

import { join } from 'node:path';
import { launch, settled } from '../harness/browser';
import { ROOT, run, scratch, serve } from '../harness/server';

const index = process.argv[2] ?? scratch();
if (!process.argv[2]) await run('demo', '--out', index);
const [server, browser] = await Promise.all([serve(index), launch()]);
const page = await browser.newPage({
  viewport: { width: 1280, height: 600 },
  deviceScaleFactor: 1.125,
});
await page.goto(`${server.url}?view=funnel&by=campaign`);
await settled(page);
await page.screenshot({ path: join(ROOT, 'docs/explorer.png'), fullPage: true });
await Promise.all([browser.close(), server.stop()]);
