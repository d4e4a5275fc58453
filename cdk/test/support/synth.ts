import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { IndexStack } from '../../app/stack';
import { SparseIndex, type SparseIndexProps } from '../../lib';
import { FUNCTION_KINDS } from '../../lib/names';

// The CDK's own template check takes seconds a stack. cfn-lint and every real deploy cover that.
process.env.CDK_VALIDATION = 'false';

const scratch = mkdtempSync(join(tmpdir(), 'sparse-index-cdk-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export function tempFolder(): string {
  return mkdtempSync(join(scratch, 'test-'));
}

/** A folder laid out as `cargo lambda build` and `maturin build` leave it. */
export function prebuilt(bootstrap: string | Buffer = '#!/bin/sh\n'): string {
  const folder = tempFolder();
  for (const name of FUNCTION_KINDS) {
    mkdirSync(join(folder, name));
    writeFileSync(join(folder, name, 'bootstrap'), bootstrap, { mode: 0o755 });
  }
  writeFileSync(join(folder, 'sparse_index-0.1.0-cp311-abi3-manylinux_2_17_x86_64.whl'), 'wheel');
  return folder;
}

/** A stack named `shop`, with nothing in it. */
export function emptyStack(): Stack {
  return new Stack(new App({ outdir: tempFolder() }), 'shop');
}

export function addIndex(stack: Stack, props: SparseIndexProps = {}, id = 'Index'): SparseIndex {
  return new SparseIndex(stack, id, { prebuiltFunctions: prebuilt(), ...props });
}

export function synth(props: SparseIndexProps = {}): Template {
  const stack = emptyStack();
  addIndex(stack, props);
  return Template.fromStack(stack);
}

export function appStack(context: Record<string, unknown> = {}): IndexStack {
  return new IndexStack(
    new App({ outdir: tempFolder(), context: { prebuiltFunctions: prebuilt(), ...context } }),
  );
}

export const STREAM_ARN =
  'arn:aws:dynamodb:us-east-1:111122223333:table/events/stream/2026-06-01T10:20:30.400';

/** Context that turns every option of the app on, as `-c` would give it. */
export const EVERY_OPTION = {
  stackName: 'audiences',
  indexName: 'ads',
  stream: '{"tenant": {"path": "PK", "prefix": "ADV#"}, "lanes": 4, "retentionDays": 3}',
  glueBuild: JSON.stringify({
    table: { name: 'ads.events', location: 's3://lake/events', format: 'iceberg' },
    schedule: 'cron(0 3 * * ? *)',
    completeUntilLagMinutes: 120,
  }),
  architecture: 'x86_64',
  jwtIssuer: 'https://login.example.com',
  jwtAudience: 'web, mobile',
  jwtScopes: 'index/read',
  jwtTenantClaim: 'tenants',
  corsOrigins: 'https://app.example.com',
  rateLimit: '5',
  burstLimit: '10',
  maxShrinkPercent: '20',
  maxIndexAgeHours: '1.5',
  maxBuildAgeHours: '48',
  maxLatencyMs: '250',
  alarmTopicArn: 'arn:aws:sns:us-east-1:111122223333:alarms',
  logRetentionDays: '7',
  deleteData: 'true',
};
