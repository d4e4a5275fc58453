import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { SCHEMA_FILE, schemaOf } from '../harness/schema';
import { ROOT } from '../harness/server';
import { server } from './page';

test('the page is four files, of less than 400 KB compressed', () => {
  const folder = join(ROOT, 'crates/cli/explorer');
  const names = readdirSync(folder).sort();
  assert.deepEqual(names, ['explorer.css', 'explorer.js', 'icon.svg', 'index.html']);
  const sizes = names.map((name) => gzipSync(readFileSync(join(folder, name))).length);
  assert.ok(sizes.reduce((sum, size) => sum + size) < 400_000, sizes.join(' + '));
});

test('the types are those of the OpenAPI document', async () => {
  const isFresh = readFileSync(SCHEMA_FILE, 'utf8') === (await schemaOf(server));
  assert.ok(isFresh, 'the API has changed; run `npm run types` in web/');
});
