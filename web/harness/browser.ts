import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Locator, type Page } from 'playwright-core';

export function launch() {
  const executablePath = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)))
    .find(existsSync);
  if (!executablePath) throw new Error('install Chromium, and put `chromium` on the PATH');
  return chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic', '--disable-lcd-text'],
  });
}

/** Waits until every panel shows the answer to what is chosen now. */
export async function settled(page: Page) {
  await page.locator('body:has([aria-busy]):not(:has([aria-busy=true]))').waitFor();
}

/** Types into a picker, and takes the choice of that name. */
export async function pick(within: Page | Locator, label: string, text: string) {
  await within.getByRole('combobox', { name: label, exact: true }).fill(text);
  await within
    .getByRole('listbox')
    .getByRole('option')
    .filter({ hasNotText: 'as typed' })
    .getByText(text, { exact: true })
    .click();
}
