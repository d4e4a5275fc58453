// The real binary, for the tests and the tools.

import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import type { Request, Response } from '../src/api/types';

export const ROOT = resolve(import.meta.dirname, '../..');

// A debug build reads the page from its folder, so it shows the last `npm run build`.
export const BINARY = resolve(
  process.env.SPARSE_INDEX_BINARY ?? join(ROOT, 'target/debug/sparse-index'),
);

export const run = (...args: string[]) => promisify(execFile)(BINARY, args);

const temporary = mkdtempSync(join(tmpdir(), 'explorer-'));
const servers: ChildProcess[] = [];
process.on('exit', () => {
  servers.forEach((server) => server.kill('SIGKILL'));
  rmSync(temporary, { recursive: true, force: true });
});

/** An empty folder that lasts as long as this process. */
export const scratch = () => mkdtempSync(join(temporary, 'folder-'));

export type Server = Awaited<ReturnType<typeof serve>>;

export async function serve(index: string, options: string[] = [], address = '127.0.0.1:0') {
  const child = spawn(BINARY, ['serve', index, '--listen', address, ...options], {
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  servers.push(child);
  const closed = once(child, 'close');
  const url = await new Promise<string>((listening, failed) => {
    const said: string[] = [];
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        said.push(line);
        const found = /http:\/\/127\.0\.0\.1:\d+/.exec(line);
        if (found) listening(`${found[0]}/`);
      });
    }
    closed.then(() => failed(new Error(`the server ended: ${said.join('\n')}`)), failed);
  });
  return {
    url,
    async ask({ op = 'count', ...fields }: Request): Promise<Response> {
      const reply = await fetch(`${url}v1/${op}`, { method: 'POST', body: JSON.stringify(fields) });
      if (!reply.ok) throw new Error(await reply.text());
      return reply.json();
    },
    async stop() {
      child.kill('SIGKILL');
      await closed;
    },
  };
}
