import assert from 'node:assert/strict';
import { test } from 'node:test';
import { synth } from './support/synth';
import {
  flatten,
  functionNamed,
  parameterNamed,
  propertiesOf,
  resourcesOf,
} from './support/template';

const template = synth();

test('each function has its size and its time limit, on arm64', () => {
  const limits = { loader: [2048, 900], swap: [1024, 300], query: [1024, 28] };
  for (const [kind, expected] of Object.entries(limits)) {
    const { MemorySize, Timeout, Runtime, Architectures } = functionNamed(template, `shop-${kind}`);
    assert.deepEqual([MemorySize, Timeout], expected);
    assert.deepEqual([Runtime, Architectures], ['provided.al2023', ['arm64']]);
  }
});

test('the functions and the command line read the same configuration', () => {
  const config = parameterNamed(template, '/sparse-index/shop/config').Value;
  assert.deepEqual(JSON.parse(flatten(config)), {
    format: 1,
    name: 'shop',
    bucket: '<StorageBucket>',
    blueTable: '<StorageBlue>',
    greenTable: '<StorageGreen>',
    controlTable: '<StorageControl>',
    pointerParameter: '/sparse-index/shop/active',
    loaderFunction: 'shop-loader',
    swapFunction: 'shop-swap',
    maxShrinkPercent: 50,
  });

  const variables = (name: string) => functionNamed(template, name).Environment.Variables;
  assert.deepEqual(variables('shop-loader'), { SPARSE_INDEX_CONFIG: config });
  assert.deepEqual(variables('shop-swap'), { SPARSE_INDEX_CONFIG: config });
  assert.deepEqual(variables('shop-query'), {
    SPARSE_INDEX_CONFIG: config,
    SPARSE_INDEX_CACHE_MB: '512',
  });
});

test("the query function's memory and its listing of ids are props", () => {
  const larger = synth({ queryMemoryMb: 3009, allowUserIds: true });
  const { MemorySize, Environment } = functionNamed(larger, 'shop-query');
  const { SPARSE_INDEX_CACHE_MB, SPARSE_INDEX_ALLOW_USER_IDS } = Environment.Variables;
  assert.deepEqual(
    [MemorySize, SPARSE_INDEX_CACHE_MB, SPARSE_INDEX_ALLOW_USER_IDS],
    [3009, '1504', 'true'],
  );
});

test('only the functions that continue themselves may be invoked in a loop', () => {
  const loop = (kind: string) => functionNamed(template, `shop-${kind}`).RecursiveLoop;
  assert.deepEqual(['loader', 'swap', 'query'].map(loop), ['Allow', 'Allow', undefined]);
});

test('a new manifest invokes the loader', () => {
  const { NotificationConfiguration } = propertiesOf(template, 'Custom::S3BucketNotifications');
  const [trigger, ...others] = NotificationConfiguration.LambdaFunctionConfigurations;
  assert.deepEqual(others, []);
  assert.equal(flatten(trigger.LambdaFunctionArn), '<FunctionsloaderFunction.Arn>');
  assert.deepEqual(trigger.Events, ['s3:ObjectCreated:*']);
  assert.deepEqual(trigger.Filter.Key.FilterRules, [
    { Name: 'suffix', Value: 'manifest.json' },
    { Name: 'prefix', Value: 'generations/' },
  ]);
});

test('swap reconciles every five minutes', () => {
  const { ScheduleExpression, Targets } = propertiesOf(template, 'AWS::Events::Rule');
  assert.equal(ScheduleExpression, 'rate(5 minutes)');
  assert.equal(flatten(Targets[0].Arn), '<FunctionsswapFunction.Arn>');
  assert.equal(Targets[0].Input, '{"action":"reconcile"}');
});

test('failed events of the loader and swap go to the failure queue', () => {
  const destinations = resourcesOf(template, 'AWS::Lambda::EventInvokeConfig').map(
    ({ Properties: { FunctionName, DestinationConfig } }) =>
      [FunctionName, DestinationConfig.OnFailure.Destination].map(flatten),
  );
  assert.deepEqual(destinations, [
    ['<FunctionsloaderFunction>', '<FunctionsFailures.Arn>'],
    ['<FunctionsswapFunction>', '<FunctionsFailures.Arn>'],
  ]);
});

test('each function logs to its own group, kept for a month', () => {
  for (const kind of ['loader', 'swap', 'query']) {
    const { LogGroup } = functionNamed(template, `shop-${kind}`).LoggingConfig;
    assert.equal(flatten(LogGroup), `<Functions${kind}Logs>`);
  }
  template.allResourcesProperties('AWS::Logs::LogGroup', { RetentionInDays: 30 });
});
