import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Duration, type Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { AttributeType, StreamViewType, Table, type TableProps } from 'aws-cdk-lib/aws-dynamodb';
import { Key } from 'aws-cdk-lib/aws-kms';
import type { StreamOptions } from '../lib';
import { addIndex, appStack, emptyStack, STREAM_ARN, synth } from './support/synth';
import {
  flatten,
  functionNamed,
  parameterNamed,
  permissionsOf,
  propertiesOf,
  resourcesOf,
} from './support/template';

const TRIGGER = 'AWS::Lambda::EventSourceMapping';
const TABLE = 'AWS::DynamoDB::Table';

function variable(template: Template, name: string, functionName = 'shop-stream-delta') {
  return JSON.parse(flatten(functionNamed(template, functionName).Environment.Variables[name]));
}

function addTable(stack: Stack, props: Partial<TableProps>): Table {
  const partitionKey = { name: 'id', type: AttributeType.STRING };
  return new Table(stack, 'Mine', { partitionKey, ...props });
}

const template = synth({ stream: {} });

test('without a stream the template has no part of one', () => {
  const json = JSON.stringify(synth().toJSON());
  assert.doesNotMatch(json, /(?<!log[ _]?)stream|delta|journal|NotLive/i);
});

test('a stream adds resources, and replaces none', () => {
  const withStream = template.toJSON().Resources;
  const lost = Object.keys(synth().toJSON().Resources).filter((id) => !(id in withStream));
  assert.deepEqual(lost, []);
});

test('the trigger reads from the oldest record, and keeps what it gives up on', () => {
  const { EventSourceArn, FunctionName, DestinationConfig, ...settings } = propertiesOf(
    template,
    TRIGGER,
  );
  assert.deepEqual(
    [EventSourceArn, FunctionName, DestinationConfig.OnFailure.Destination].map(flatten),
    ['<StreamSource.StreamArn>', '<FunctionsstreamdeltaFunction>', '<StreamFailures.Arn>'],
  );
  assert.deepEqual(settings, {
    StartingPosition: 'TRIM_HORIZON',
    BatchSize: 1000,
    MaximumBatchingWindowInSeconds: 1,
    MaximumRetryAttempts: 10,
    FunctionResponseTypes: ['ReportBatchItemFailures'],
  });
});

test('the table that is made has new images, can be exported, and outlives the stack', () => {
  template.hasResource(TABLE, {
    DeletionPolicy: 'Retain',
    Properties: {
      StreamSpecification: { StreamViewType: 'NEW_IMAGE' },
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
    },
  });
});

test('every function is told of the stream, and the deltas expire', () => {
  for (const kind of ['loader', 'swap', 'query', 'stream-delta', 'fold']) {
    assert.deepEqual(variable(template, 'SPARSE_INDEX_CONFIG', `shop-${kind}`).stream, {
      arn: '<StreamSource.StreamArn>',
      deltaTable: '<StreamDeltas>',
      failureBucket: '<StreamFailures>',
      function: 'shop-stream-delta',
      lanes: 1,
      retentionDays: 7,
    });
  }
  template.hasResourceProperties(TABLE, {
    KeySchema: [{ AttributeName: 'PK' }, { AttributeName: 'Position' }],
    TimeToLiveSpecification: { AttributeName: 'Expires', Enabled: true },
  });
});

test('the retention expires the journal, and no other object', () => {
  const template = synth({ stream: { retention: Duration.hours(72), lanes: 16 } });
  const rules = resourcesOf(template, 'AWS::S3::Bucket')
    .flatMap((bucket) => bucket.Properties.LifecycleConfiguration?.Rules ?? [])
    .filter((rule) => rule.ExpirationInDays !== undefined);
  assert.deepEqual(
    rules.map((rule) => [rule.Prefix, rule.ExpirationInDays]),
    [['journal/', 3]],
  );
  const { lanes, retentionDays } = variable(template, 'SPARSE_INDEX_CONFIG').stream;
  assert.deepEqual([lanes, retentionDays], [16, 3]);
});

test('a table of your own is used, with its key', () => {
  const stack = emptyStack();
  const encryptionKey = new Key(stack, 'Key');
  const table = addTable(stack, { stream: StreamViewType.NEW_AND_OLD_IMAGES, encryptionKey });
  assert.equal(addIndex(stack, { stream: { table } }).sourceTable, table);

  const template = Template.fromStack(stack);
  assert.equal(flatten(propertiesOf(template, TRIGGER).EventSourceArn), '<Mine.StreamArn>');
  template.resourcePropertiesCountIs(TABLE, { StreamSpecification: Match.anyValue() }, 1);
  const [roleId] = functionNamed(template, 'shop-stream-delta').Role['Fn::GetAtt'];
  assert.ok(permissionsOf(template, roleId).includes('kms:Decrypt <Key.Arn>'));
});

test("a stream's ARN is used without a table", () => {
  const template = synth({ stream: { streamArn: STREAM_ARN } });
  assert.equal(propertiesOf(template, TRIGGER).EventSourceArn, STREAM_ARN);
  template.resourcePropertiesCountIs(TABLE, { StreamSpecification: Match.anyValue() }, 0);
});

test('the mapping reaches the function in one spelling', () => {
  const tenant = { path: 'PK', prefix: 'ADV#' };
  const prefixed = { path: 'SK', beginsWith: 'EVT#' };
  const where = [{ path: 'kind', equals: 'event' }, prefixed];
  const stream = { tenant, user: 'a.b[0]', event: 'x\\.y', timeFormat: '%s', where };
  assert.deepEqual(variable(synth({ stream }), 'SPARSE_INDEX_MAPPING'), {
    tenant,
    user: { path: 'a.b[0]' },
    event: { path: 'x\\.y' },
    timeFormat: '%s',
    where: [{ path: 'kind', equals: ['event'] }, prefixed],
    keys: ['PK', 'SK'],
  });
});

test('the command line finds the mapping beside the configuration of the functions', () => {
  const template = synth({ stream: { user: 'who' } });
  const parameter = parameterNamed(template, '/sparse-index/shop/config').Value;
  const { mapping, ...config } = JSON.parse(flatten(parameter));
  assert.deepEqual(mapping, variable(template, 'SPARSE_INDEX_MAPPING'));
  assert.deepEqual(config, variable(template, 'SPARSE_INDEX_CONFIG'));
});

test('the batching window is a setting', () => {
  for (const batchingWindowSeconds of [0, 6]) {
    const template = Template.fromStack(appStack({ stream: { batchingWindowSeconds } }));
    const { MaximumBatchingWindowInSeconds } = propertiesOf(template, TRIGGER);
    assert.equal(MaximumBatchingWindowInSeconds, batchingWindowSeconds);
  }
});

const REFUSED: [object, RegExp][] = [
  [{ lanes: 0 }, /lanes must be a whole number from 1 to 16, not 0/],
  [{ batchingWindow: Duration.minutes(3) }, /batchingWindow must be a whole number from 0 to 120/],
  [{ lanes: 17 }, /from 1 to 16/],
  [{ retention: Duration.days(1) }, /retention must be a whole number from 2 to 365, not 1/],
  [{ retention: Duration.hours(60) }, /not 2.5/],
  [{ streamArn: STREAM_ARN.split('/stream')[0] }, /must be a table's LatestStreamArn/],
  [{ tenant: 'a', noTenant: true }, /not both/],
  [{ noTenant: 'yes' }, /true or false/],
  [{ users: 'a' }, /stream.users is none of/],
  [{ user: { path: 'a', prefx: 'U#' } }, /stream.user.prefx is none of path, prefix/],
  [{ user: { prefix: 'U#' } }, /stream.user.path must be a string/],
  [{ user: null }, /stream.user must be an object/],
  [{ timeFormat: 'yyyy-MM-dd' }, /must be a pattern such as/],
  [{ where: { path: 'a', equals: 'b' } }, /must be a list/],
  [{ where: [{ path: 'a' }] }, /where\[0\] must have one of equals and beginsWith/],
  [{ where: [{ path: 'a', equals: [] }] }, /no item would count/],
  [{ where: [{ path: 'a', equals: 7 }] }, /equals must be a string, not 7/],
  [{ where: [{ path: 'a', equals: 'b'.repeat(2048) }] }, /over 2048 bytes/],
  ...['', '.a', 'a.', 'a[', 'a[]', 'a[-1]', 'a[0]b', 'a]', '[0]', 'a\\'].map(
    (time): [object, RegExp] => [{ time }, /stream.time must be a path/],
  ),
];

for (const [stream, message] of REFUSED) {
  test(`the stream ${JSON.stringify(stream).slice(0, 70)} is refused`, () => {
    assert.throws(() => addIndex(emptyStack(), { stream: stream as StreamOptions }), message);
  });
}

test('a table is refused if its stream lacks the items, or if an ARN is given too', () => {
  const add = (stream?: StreamViewType, streamArn?: string) => {
    const stack = emptyStack();
    addIndex(stack, { stream: { table: addTable(stack, { stream }), streamArn } });
  };
  assert.throws(() => add(), /has no stream; give it/);
  assert.throws(() => add(StreamViewType.KEYS_ONLY), /is KEYS_ONLY, which lacks the items/);
  assert.throws(() => add(StreamViewType.OLD_IMAGE), /is OLD_IMAGE/);
  assert.throws(() => add(StreamViewType.NEW_IMAGE, STREAM_ARN), /not both/);
});

test("a name must leave room for the stream function's", () => {
  const add = (length: number) =>
    addIndex(emptyStack(), { indexName: 'a'.repeat(length), stream: {} });
  assert.doesNotThrow(() => add(51));
  assert.throws(() => add(52), /1 to 51 letters/);
});

test('the app takes the stream as JSON, in text or in cdk.json', () => {
  const stream = { streamArn: STREAM_ARN, noTenant: true, retentionDays: 3 };
  for (const value of [stream, JSON.stringify(stream)]) {
    const template = Template.fromStack(appStack({ stackName: 'shop', stream: value }));
    assert.equal(variable(template, 'SPARSE_INDEX_CONFIG').stream.retentionDays, 3);
    assert.equal(variable(template, 'SPARSE_INDEX_MAPPING').noTenant, true);
  }
  const { SourceTableName } = Template.fromStack(appStack({ stream: '{}' })).findOutputs('*');
  assert.equal(flatten(SourceTableName.Value), '<StreamSource>');

  assert.throws(() => appStack({ stream: 'yes' }), /context stream must be JSON/);
  assert.throws(() => appStack({ stream: 'true' }), /context stream must be an object/);
  assert.throws(() => appStack({ stream: { table: 'events' } }), /stream.table is none of/);
  assert.throws(() => appStack({ stream: { retentionDays: '7' } }), /must be a positive number/);
  assert.throws(() => appStack({ streamArn: STREAM_ARN }), /belongs inside context stream/);
});
