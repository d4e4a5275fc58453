// Context lasts for one command, so a deploy without an earlier `-c` would undo that setting.

import { isDeepStrictEqual } from 'node:util';
import type { Stack } from 'aws-cdk-lib';
import { Context } from './context';
import { type Json, settingsOf } from './template-settings';

/** In a template's metadata: the keys of cdk.json that its command line overrode. */
const OVERRIDES = 'SparseIndex::Overrides';

/** Lets the next deploy tell a setting that falls back to cdk.json from one that was edited there. */
export function recordOverrides(stack: Stack, cdkJson: Record<string, unknown>): void {
  const differs = (key: string) => !isDeepStrictEqual(stack.node.tryGetContext(key), cdkJson[key]);
  const overrides = Object.keys(cdkJson).filter(differs);
  if (overrides.length > 0) stack.addMetadata(OVERRIDES, overrides);
}

/** Throws if going from `deployed` to `next` changes a setting that nobody asked to change. */
export function refuseLeftOff(stack: Stack, deployed: Json, next: Json): void {
  const context = new Context(stack.node);
  const [before, after] = [settingsOf(deployed), settingsOf(next)];
  const overrides = (template: Json, key: string) => template.Metadata?.[OVERRIDES]?.includes(key);
  const reset = context.list('reset') ?? [];

  const isAskedFor = (setting: string) => {
    const [key = '', field] = setting.split('.');
    if (reset.includes(key) || reset.includes(setting)) return true;
    if (overrides(deployed, key) && !overrides(next, key)) return false;
    const given = field ? (context.json('stream') as Json)?.[field] : stack.node.tryGetContext(key);
    // An empty value is what an unset shell variable leaves.
    return given !== undefined && given !== '';
  };
  const lost = Object.entries(before).filter(
    ([setting, value]) =>
      !isEmpty(value) && !isDeepStrictEqual(value, after[setting]) && !isAskedFor(setting),
  );
  if (lost.length === 0) return;

  throw new Error(
    [
      `the stack ${stack.stackName} is deployed with settings that this command leaves off:`,
      ...lost.map(([setting, value]) => `  ${spell(setting, value)}`),
      'Give them again, with -c or in cdk.json. To let them go, add ' +
        `-c reset=${lost.map(([setting]) => setting).join(',')}`,
    ].join('\n'),
  );
}

function isEmpty(value: unknown): boolean {
  return value === undefined || isDeepStrictEqual(value, []);
}

function spell(setting: string, value: unknown): string {
  if (setting.includes('.')) return `${setting}=${JSON.stringify(value)}`;
  return isDeepStrictEqual(value, {}) ? setting : `${setting}=${value}`;
}
