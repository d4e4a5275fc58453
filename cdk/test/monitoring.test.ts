import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Duration } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { addIndex, emptyStack, synth } from './support/synth';
import { alarmNamed, flatten, propertiesOf, resourcesOf } from './support/template';

const ALARM = 'AWS::CloudWatch::Alarm';
const everything = {
  stream: {},
  glueBuild: { paths: ['s3://lake/events'], completeUntilLag: Duration.hours(1) },
};
const template = synth(everything);

function conditionOf(name: string): string {
  const alarm = alarmNamed(template, `shop-${name}`);
  const metric = `${alarm.Namespace} ${alarm.MetricName} ${flatten(alarm.Dimensions[0].Value)}`;
  const sign = { GreaterThanThreshold: '>', LessThanThreshold: '<' }[alarm.ComparisonOperator];
  return (
    `${alarm.Statistic ?? alarm.ExtendedStatistic}(${metric}) ${sign} ${alarm.Threshold} ` +
    `for ${alarm.DatapointsToAlarm ?? alarm.EvaluationPeriods} x ${alarm.Period} s, ` +
    `missing: ${alarm.TreatMissingData}`
  );
}

const CONDITIONS = {
  'index-too-old':
    'Maximum(SparseIndex IndexAgeSeconds shop) > 93600 for 1 x 300 s, missing: ignore',
  'reconcile-stopped':
    'Sum(AWS/Lambda Invocations <FunctionsswapFunction>) < 1 for 6 x 300 s, missing: breaching',
  'swap-failed':
    'Sum(AWS/Lambda Errors <FunctionsswapFunction>) > 1 for 1 x 3600 s, missing: notBreaching',
  'load-failed':
    'Sum(AWS/Lambda Errors <FunctionsloaderFunction>) > 1 for 1 x 3600 s, missing: notBreaching',
  'events-failed':
    'Maximum(AWS/SQS ApproximateNumberOfMessagesVisible <FunctionsFailures.QueueName>)' +
    ' > 0 for 1 x 300 s, missing: notBreaching',
  'generation-refused':
    'Sum(SparseIndex GenerationRefused shop) > 0 for 1 x 300 s, missing: notBreaching',
  'api-errors': 'Sum(AWS/ApiGateway 5xx <ApiHttp>) > 0 for 2 x 300 s, missing: notBreaching',
  'api-latency':
    'p99(AWS/ApiGateway Latency <ApiHttp>) > 3000 for 3 x 300 s, missing: notBreaching',
  'not-live': 'Minimum(SparseIndex NotLive shop) > 0 for 3 x 300 s, missing: ignore',
  'stream-lagging':
    'Maximum(AWS/Lambda IteratorAge <FunctionsstreamdeltaFunction>)' +
    ' > 300000 for 2 x 300 s, missing: notBreaching',
  'records-rejected':
    'Sum(SparseIndex StreamRecordsRejected shop) > 0 for 1 x 300 s, missing: notBreaching',
  'batches-discarded':
    'Maximum(SparseIndex DiscardedBatches shop) > 0 for 1 x 300 s, missing: ignore',
  'batches-lost':
    'Sum(AWS/Lambda DestinationDeliveryFailures <FunctionsstreamdeltaFunction>)' +
    ' > 0 for 1 x 300 s, missing: notBreaching',
  'build-too-old':
    'Maximum(SparseIndex BuildAgeSeconds shop) > 691200 for 1 x 300 s, missing: ignore',
  'fold-outgrown': 'Maximum(SparseIndex FoldOutgrown shop) > 0 for 1 x 300 s, missing: ignore',
  'fold-failed':
    'Sum(AWS/Lambda Errors <FunctionsfoldFunction>) > 0 for 1 x 3600 s, missing: ignore',
  'glue-build-failed':
    'Sum(AWS/Events TriggeredRules <GlueBuildFailedRuns>) > 0 for 1 x 300 s, missing: notBreaching',
};

for (const [name, condition] of Object.entries(CONDITIONS)) {
  test(`the ${name} alarm has its condition`, () => {
    assert.equal(conditionOf(name), condition);
  });
}

test('the manual says what to do about every alarm', () => {
  const manual = readFileSync(join(__dirname, '../../docs/reference/alarms.md'), 'utf8');
  assert.deepEqual(
    resourcesOf(template, ALARM).map((alarm) => alarm.Properties.AlarmName),
    [...manual.matchAll(/^### `(.+)`$/gm)].map(([, name]) => `shop-${name}`),
  );
});

test('every alarm tells the topic when it fires and when it clears', () => {
  const stack = emptyStack();
  const alarmTopic = new Topic(stack, 'Topic');
  addIndex(stack, { alarmTopic, ...everything });
  const actions = [stack.resolve(alarmTopic.topicArn)];
  Template.fromStack(stack).allResourcesProperties(ALARM, {
    AlarmActions: actions,
    OKActions: actions,
  });
});

test('the dashboard shows every metric that the functions emit', () => {
  const body = flatten(propertiesOf(template, 'AWS::CloudWatch::Dashboard').DashboardBody);
  const shown = [...body.matchAll(/"SparseIndex","(\w+)","Index","shop"/g)].map(([, name]) => name);
  assert.deepEqual(shown.sort(), [
    'Activations',
    'BuildAgeSeconds',
    'DiscardedBatches',
    'FoldOutgrown',
    'FoldedEvents',
    'GenerationRefused',
    'IndexAgeSeconds',
    'ItemsWritten',
    'NotLive',
    'StreamEvents',
    'StreamEventsWaiting',
    'StreamLagSeconds',
    'StreamReadsSaved',
    'StreamRecordsIgnored',
    'StreamRecordsRejected',
    'TenantsFetched',
  ]);
});
