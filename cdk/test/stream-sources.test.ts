import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Template } from 'aws-cdk-lib/assertions';
import type { StreamOptions } from '../lib';
import { synth } from './support/synth';
import { flatten, functionNamed, permissionsOf, propertiesOf } from './support/template';

const TRIGGER = 'AWS::Lambda::EventSourceMapping';
const KINESIS = 'arn:aws:kinesis:us-east-1:123456789012:stream/events';
const CLUSTER = 'arn:aws:kafka:us-east-1:123456789012:cluster/main/1-2';
const SECRET = 'arn:aws:secretsmanager:us-east-1:123456789012:secret:kafka-AbCdEf';

function variable(template: Template, name: string) {
  const { Variables } = functionNamed(template, 'shop-stream-delta').Environment;
  return JSON.parse(flatten(Variables[name]));
}

function grants(template: Template): string {
  return permissionsOf(
    template,
    functionNamed(template, 'shop-stream-delta').Role['Fn::GetAtt'][0],
  ).join('\n');
}

test('Kinesis is read from its oldest record, with the options of build', () => {
  const properties = { campaign: ['context.campaign.name', 'utm'] };
  const template = synth({
    stream: { streamArn: KINESIS, preset: 'segment', value: 'price', properties },
  });
  const trigger = propertiesOf(template, TRIGGER);
  assert.deepEqual(
    [trigger.EventSourceArn, trigger.StartingPosition, trigger.FunctionResponseTypes],
    [KINESIS, 'TRIM_HORIZON', ['ReportBatchItemFailures']],
  );
  assert.deepEqual(variable(template, 'SPARSE_INDEX_COLUMNS'), {
    preset: 'segment',
    'value-column': ['price'],
    property: ['campaign=context.campaign.name', 'campaign=utm'],
  });
  assert.match(grants(template), /kinesis:GetRecords/);
  assert.doesNotMatch(grants(template), /dynamodb:GetRecords/);
});

test('on MSK the role may read one topic, and a batch succeeds or fails whole', () => {
  const template = synth({ stream: { kafka: { topic: 'events', clusterArn: CLUSTER } } });
  const trigger = propertiesOf(template, TRIGGER);
  assert.deepEqual(
    [
      trigger.EventSourceArn,
      trigger.Topics,
      trigger.FunctionResponseTypes,
      trigger.MaximumRetryAttempts,
    ],
    [CLUSTER, ['events'], undefined, undefined],
  );
  assert.equal(flatten(trigger.DestinationConfig.OnFailure.Destination), '<StreamFailures.Arn>');
  assert.match(grants(template), /kafka-cluster:ReadData.*topic\/main\/1-2\/events/);
});

test('brokers of your own are reached with a secret', () => {
  const kafka = {
    topic: 'events',
    bootstrapServers: ['broker.example.com:9092'],
    secretArn: SECRET,
  };
  const template = synth({ stream: { kafka } });
  const trigger = propertiesOf(template, TRIGGER);
  assert.deepEqual(
    trigger.SelfManagedEventSource.Endpoints.KafkaBootstrapServers,
    kafka.bootstrapServers,
  );
  assert.deepEqual(trigger.SourceAccessConfigurations, [
    { Type: 'SASL_SCRAM_512_AUTH', URI: SECRET },
  ]);
  assert.doesNotMatch(grants(template), /ec2:|kafka-cluster:/);
});

test("a table's items are read for their details too, and known by their key", () => {
  const stream = { value: 'detail.price', properties: { campaign: 'detail.utm' } };
  assert.deepEqual(variable(synth({ stream }), 'SPARSE_INDEX_MAPPING'), {
    where: [],
    value: 'detail.price',
    properties: { campaign: 'detail.utm' },
    keys: ['PK', 'SK'],
  });
});

test('an option that does not fit its source is refused', () => {
  const cases: [StreamOptions, RegExp][] = [
    [{ preset: 'segment' }, /only for Kinesis and Kafka/],
    [{ streamArn: KINESIS, where: [] }, /only for a DynamoDB table/],
    [{ streamArn: KINESIS, preset: 'heap' }, /must be one of/],
    [{ streamArn: KINESIS, kafka: { topic: 'a', clusterArn: CLUSTER } }, /one of|not both/],
    [{ kafka: { topic: 'a' } }, /one of clusterArn and bootstrapServers/],
    [{ kafka: { topic: 'a b', clusterArn: CLUSTER } }, /a topic's name/],
  ];
  for (const [stream, message] of cases) assert.throws(() => synth({ stream }), message);
});
