import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import {
  AssetStaging,
  type FileAssetLocation,
  FileAssetPackaging,
  FileSystem,
  Stack,
} from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { ancestorWith } from './ancestor';

/** Glue 5 runs on x86_64, and Zig links against a glibc as old as its own. */
const BUILD = ['build', '--release', '--zig', '--target', 'x86_64-unknown-linux-gnu', '--out'];
const FOR_GLUE = /^(sparse_index-[^-]+)-(cp311-abi3-[^-]*linux[^-]*_x86_64)\.whl$/;

/** Uploads the Python package, from `prebuiltFunctions` or compiled at synthesis. */
export function addWheel(scope: Construct, prebuiltFunctions?: string): FileAssetLocation {
  const path = wheelIn(prebuiltFunctions ?? compile());
  const [, release, tags] = FOR_GLUE.exec(basename(path)) ?? [];
  const staged = new AssetStaging(scope, 'Wheel', { sourcePath: path });
  const stack = Stack.of(scope);
  return stack.synthesizer.addFileAsset({
    packaging: FileAssetPackaging.FILE,
    fileName: staged.relativeStagedPath(stack),
    // This becomes the object's name. pip takes only a wheel's own, so the hash is its build tag.
    sourceHash: `${release}-0${staged.assetHash}-${tags}`,
  });
}

function compile(): string {
  const root = ancestorWith('python/Cargo.toml');
  if (!root) throw new Error('outside the sparse-index repository, set prebuiltFunctions');
  const folder = FileSystem.mkdtemp('sparse-index-wheel-');
  try {
    execFileSync('maturin', [...BUILD, folder], { cwd: root, stdio: ['ignore', 2, 2] });
  } catch (cause) {
    throw new Error('the wheel for glueBuild did not compile; it needs `pip install maturin`', {
      cause,
    });
  }
  return folder;
}

function wheelIn(folder: string): string {
  const found = (existsSync(folder) ? readdirSync(folder) : []).filter((it) => FOR_GLUE.test(it));
  const [wheel] = found;
  if (!wheel || found.length > 1) {
    const command = ['maturin', ...BUILD, folder].join(' ');
    throw new Error(
      `glueBuild needs one wheel in ${folder}, which has ${found.length}; \`${command}\` writes it`,
    );
  }
  return join(folder, wheel);
}
