import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Template } from 'aws-cdk-lib/assertions';
import { AccountRootPrincipal, type CfnRole, Role } from 'aws-cdk-lib/aws-iam';
import { addIndex, emptyStack, synth } from './support/synth';
import { functionNamed, lines, permissionsOf } from './support/template';

const arn = (service: string, rest: string) =>
  `arn:<Partition>:${service}:<Region>:<AccountId>:${rest}`;

const BUCKET = ['<StorageBucket.Arn>'];
const GENERATIONS = ['<StorageBucket.Arn>/generations/*'];
const TIMELINES = ['timelines/blocks-*', 'patch/tenants.*'].map(
  (it) => `<StorageBucket.Arn>/generations/*/${it}`,
);
const INDEX_TABLES = ['<StorageBlue.Arn>', '<StorageGreen.Arn>'];
const CONTROL = ['<StorageControl.Arn>'];
const POINTER = [arn('ssm', 'parameter/sparse-index/shop/active')];
const CONFIG = [arn('ssm', 'parameter/sparse-index/shop/config')];
const WORKERS = [arn('lambda', 'function:shop-loader'), arn('lambda', 'function:shop-swap')];
const FAILURES = ['<FunctionsFailures.Arn>'];

const CALLS = {
  loader: {
    's3:ListBucket': BUCKET,
    's3:GetObject': GENERATIONS,
    'dynamodb:BatchWriteItem': INDEX_TABLES,
    'dynamodb:Scan': INDEX_TABLES,
    'dynamodb:GetItem': CONTROL,
    'dynamodb:PutItem': CONTROL,
    'lambda:InvokeFunction': WORKERS,
    'sqs:SendMessage': FAILURES,
  },
  swap: {
    's3:ListBucket': BUCKET,
    's3:GetObject': GENERATIONS,
    's3:DeleteObject': GENERATIONS,
    'dynamodb:BatchGetItem': INDEX_TABLES,
    'dynamodb:GetItem': CONTROL,
    'dynamodb:PutItem': CONTROL,
    'ssm:GetParameter': POINTER,
    'ssm:PutParameter': POINTER,
    'lambda:InvokeFunction': WORKERS,
    'sqs:SendMessage': FAILURES,
  },
  query: {
    's3:GetObject': TIMELINES,
    'dynamodb:BatchGetItem': INDEX_TABLES,
    'dynamodb:GetItem': CONTROL,
    'ssm:GetParameter': POINTER,
  },
};

const DELTAS = ['<StreamDeltas.Arn>'];
const JOURNAL = '<StorageBucket.Arn>/journal/*';
const REJECTED = '<StorageBucket.Arn>/rejected/*';
const DISCARDED = '<StreamFailures.Arn>/*';
const BOTH_BUCKETS = [...BUCKET, '<StreamFailures.Arn>'];
const STREAM = ['<StreamSource.StreamArn>'];

const CALLS_WITH_A_STREAM = {
  loader: CALLS.loader,
  swap: {
    ...CALLS.swap,
    's3:ListBucket': BOTH_BUCKETS,
    's3:GetObject': [...GENERATIONS, JOURNAL],
    'dynamodb:BatchGetItem': [...INDEX_TABLES, ...DELTAS],
    'dynamodb:Query': DELTAS,
    'dynamodb:PutItem': [...CONTROL, ...DELTAS],
  },
  query: {
    's3:GetObject': TIMELINES,
    'dynamodb:BatchGetItem': [...INDEX_TABLES, ...DELTAS],
    'dynamodb:Query': DELTAS,
    'dynamodb:GetItem': CONTROL,
  },
  'stream-delta': {
    's3:ListBucket': BOTH_BUCKETS,
    's3:GetObject': GENERATIONS,
    's3:PutObject': [JOURNAL, REJECTED, DISCARDED],
    'dynamodb:BatchGetItem': DELTAS,
    'dynamodb:Query': DELTAS,
    'dynamodb:PutItem': DELTAS,
    'dynamodb:GetItem': CONTROL,
    'dynamodb:DescribeStream': STREAM,
    'dynamodb:GetRecords': STREAM,
    'dynamodb:GetShardIterator': STREAM,
    'dynamodb:ListStreams': ['*'],
  },
  fold: {
    's3:ListBucket': BUCKET,
    's3:GetObject': [...GENERATIONS, JOURNAL],
    's3:PutObject': GENERATIONS,
    'dynamodb:GetItem': CONTROL,
    'sqs:SendMessage': FAILURES,
  },
};

function permissionsAfter(grant: 'grantQuery' | 'grantOperate', props = {}): string[] {
  const stack = emptyStack();
  const role = new Role(stack, 'Caller', { assumedBy: new AccountRootPrincipal() });
  addIndex(stack, props)[grant](role);
  const roleId = stack.getLogicalId(role.node.defaultChild as CfnRole);
  return permissionsOf(Template.fromStack(stack), roleId);
}

for (const [when, template, callsByKind] of [
  ['without a stream', synth(), CALLS],
  ['with a stream', synth({ stream: {} }), CALLS_WITH_A_STREAM],
] as const) {
  for (const [kind, calls] of Object.entries(callsByKind)) {
    test(`${when}, ${kind} may make its calls and write its own log, and nothing else`, () => {
      const [roleId] = functionNamed(template, `shop-${kind}`).Role['Fn::GetAtt'];
      const log = [`<Functions${kind.replace('-', '')}Logs.Arn>`];
      assert.deepEqual(
        permissionsOf(template, roleId),
        lines({ ...calls, 'logs:CreateLogStream': log, 'logs:PutLogEvents': log }),
      );
    });
  }
}

test('an operator may make the calls of the command line, and nothing else', () => {
  assert.deepEqual(
    permissionsAfter('grantOperate'),
    lines({
      's3:ListBucket': BUCKET,
      's3:GetObject': GENERATIONS,
      's3:PutObject': GENERATIONS,
      'dynamodb:BatchGetItem': INDEX_TABLES,
      'dynamodb:GetItem': CONTROL,
      'dynamodb:PutItem': CONTROL,
      'ssm:GetParameter': [...POINTER, ...CONFIG],
      'lambda:InvokeFunction': WORKERS,
    }),
  );
});

test('with a stream, an operator may also read the deltas and redrive', () => {
  const before = permissionsAfter('grantOperate');
  assert.deepEqual(
    permissionsAfter('grantOperate', { stream: {} }).filter((line) => !before.includes(line)),
    lines({
      's3:ListBucket': ['<StreamFailures.Arn>'],
      's3:GetObject': [REJECTED, DISCARDED],
      's3:DeleteObject': [REJECTED, DISCARDED],
      's3:PutObject': [REJECTED],
      'dynamodb:BatchGetItem': DELTAS,
      'dynamodb:Query': DELTAS,
      'lambda:InvokeFunction': [arn('lambda', 'function:shop-stream-delta')],
    }),
  );
});

test('a caller may invoke the routes, and nothing else', () => {
  const route = (method: string) => arn('execute-api', `<ApiHttp>/$default/${method}/v1/*`);
  assert.deepEqual(
    permissionsAfter('grantQuery'),
    lines({ 'execute-api:Invoke': [route('GET'), route('POST')] }),
  );
});

test('granting IAM access to a JWT API is an error', () => {
  const jwt = { issuer: 'https://login.example.com', audience: ['web'] };
  assert.throws(() => permissionsAfter('grantQuery', { jwt }), /authorises by JWT/);
});
