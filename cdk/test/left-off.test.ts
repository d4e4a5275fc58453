import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Template } from 'aws-cdk-lib/assertions';
import { recordOverrides, refuseLeftOff } from '../app/left-off';
import { appStack, EVERY_OPTION, STREAM_ARN } from './support/synth';

type Settings = Record<string, unknown>;

function command(flags: Settings, cdkJson: Settings = {}) {
  const stack = appStack({ ...cdkJson, ...flags });
  recordOverrides(stack, cdkJson);
  return { stack, template: Template.fromStack(stack).toJSON() };
}

type Command = ReturnType<typeof command>;

/** The settings that the refusal lists. */
function leftOff(first: Command, second: Command): string[] {
  try {
    refuseLeftOff(second.stack, first.template, second.template);
    return [];
  } catch (error) {
    const [heading, ...lines] = (error as Error).message.split('\n');
    assert.match(heading, /this command leaves off:$/);
    return lines.slice(0, -1).map((line) => line.trim());
  }
}

const SETTINGS = { ...EVERY_OPTION, deleteData: 'false' };
const [everything, plain] = [command(SETTINGS), command({ stackName: 'audiences' })];

test('a deploy is refused for each setting that guards data or access, with its value', () => {
  assert.deepEqual(leftOff(everything, plain), [
    'indexName=ads',
    'stream',
    'stream.retentionDays=3',
    'stream.tenant={"path":"PK","prefix":"ADV#"}',
    'stream.keys=["PK","SK"]',
    'glueBuild',
    'jwtIssuer=https://login.example.com',
    'jwtAudience=web,mobile',
    'jwtScopes=index/read',
    'jwtTenantClaim=tenants',
    'corsOrigins=https://app.example.com',
    'rateLimit=5',
    'burstLimit=10',
    'maxShrinkPercent=20',
    'alarmTopicArn=arn:aws:sns:us-east-1:111122223333:alarms',
    'logRetentionDays=7',
  ]);
});

test('settings may be repeated, added and changed, and deleteData left off', () => {
  assert.deepEqual(leftOff(everything, everything), []);
  assert.deepEqual(leftOff(plain, everything), []);
  const changed = command({ ...EVERY_OPTION, jwtScopes: 'other', logRetentionDays: '1' });
  assert.deepEqual(leftOff(everything, changed), []);
  assert.deepEqual(leftOff(command({ stackName: 'audiences', deleteData: 'true' }), plain), []);
});

test('an empty value is left off, and reset lets go of only what it names', () => {
  const without = { ...SETTINGS, jwtScopes: '', jwtTenantClaim: undefined, stream: undefined };
  assert.deepEqual(leftOff(everything, command({ ...without, reset: 'stream' })), [
    'jwtScopes=index/read',
    'jwtTenantClaim=tenants',
  ]);
});

test("a stream's field is left off like a key", () => {
  const stream = { streamArn: STREAM_ARN, retentionDays: 30, where: [{ path: 'a', equals: 'b' }] };
  assert.deepEqual(leftOff(command({ stream }), command({ stream: '{}' })), [
    `stream.streamArn="${STREAM_ARN}"`,
    'stream.retentionDays=30',
    'stream.where=[{"path":"a","equals":["b"]}]',
  ]);
});

test('a setting does not fall back to cdk.json, but may be edited there or moved there', () => {
  const cdkJson = { logRetentionDays: 7, deleteData: true };
  const flags = { logRetentionDays: '9999', deleteData: 'false' };
  const [overridden, fromFile, edited] = [
    command(flags, cdkJson),
    command({}, cdkJson),
    command({}, flags),
  ];
  assert.deepEqual(leftOff(overridden, fromFile), ['logRetentionDays=9999', 'deleteData=false']);
  assert.deepEqual(leftOff(overridden, edited), []);
  assert.deepEqual(leftOff(edited, fromFile), []);
});
