// What differs between the three kinds of source: their permissions, and their trigger.

import { Arn, ArnFormat, type Stack, Token } from 'aws-cdk-lib';
import {
  type EventSourceMappingOptions,
  SourceAccessConfigurationType,
} from 'aws-cdk-lib/aws-lambda';
import { checkKeys, text, texts } from './checks';
import type { KafkaOptions, StreamOptions } from './stream-props';

export interface Source {
  /** For the configuration. Answers stop being live when it changes, until the next build. */
  readonly id: string;
  /** The calls that Lambda makes to read it, with the function's role. */
  readonly calls: { actions: string[]; resources: string[] }[];
  readonly trigger: EventSourceMappingOptions;
}

const KINESIS_ARN = /^arn:[\w-]+:kinesis:[\w-]+:\d{12}:stream\/[\w.-]+$/;
const AUTHENTICATIONS = [
  'SASL_SCRAM_512_AUTH',
  'SASL_SCRAM_256_AUTH',
  'BASIC_AUTH',
  'CLIENT_CERTIFICATE_TLS_AUTH',
];

/** No bisecting: bad records are set aside, so a failure is one that each half would meet too. */
const OF_SHARDS = { reportBatchItemFailures: true, retryAttempts: 10 };

/** What Lambda needs to reach brokers in a VPC. None of these takes a resource that is known. */
const NETWORK_CALLS = {
  actions: [
    'ec2:CreateNetworkInterface',
    'ec2:DeleteNetworkInterface',
    'ec2:DescribeNetworkInterfaces',
    'ec2:DescribeSecurityGroups',
    'ec2:DescribeSubnets',
    'ec2:DescribeVpcs',
  ],
  resources: ['*'],
};

export function kinesisArn({ kinesis, streamArn }: StreamOptions): string | undefined {
  return kinesis?.streamArn ?? (KINESIS_ARN.test(streamArn ?? '') ? streamArn : undefined);
}

/** Whether its records are JSON events, and not a table's items. */
export function hasJson(stream: StreamOptions): boolean {
  return stream.kafka !== undefined || kinesisArn(stream) !== undefined;
}

export function tableSource(arn: string): Source {
  const actions = ['dynamodb:DescribeStream', 'dynamodb:GetRecords', 'dynamodb:GetShardIterator'];
  return {
    id: arn,
    calls: [
      { actions, resources: [arn] },
      { actions: ['dynamodb:ListStreams'], resources: ['*'] },
    ],
    trigger: { eventSourceArn: arn, ...OF_SHARDS },
  };
}

export function kinesisSource(arn: string): Source {
  const verbs = [
    'DescribeStream',
    'DescribeStreamSummary',
    'GetRecords',
    'GetShardIterator',
    'ListShards',
  ];
  return {
    id: arn,
    calls: [
      { actions: verbs.map((verb) => `kinesis:${verb}`), resources: [arn] },
      { actions: ['kinesis:ListStreams'], resources: ['*'] },
    ],
    trigger: { eventSourceArn: arn, ...OF_SHARDS },
  };
}

/** Retries and partial responses need provisioned pollers, so a batch succeeds or fails whole. */
export function kafkaSource(stack: Stack, kafka: KafkaOptions): Source {
  const { topic, clusterArn, bootstrapServers, secretArn, subnetIds = [], securityGroupId } = kafka;
  const { VPC_SUBNET, VPC_SECURITY_GROUP } = SourceAccessConfigurationType;
  const access = subnetIds.map((id) => ({ type: VPC_SUBNET, uri: `subnet:${id}` }));
  const calls = clusterArn !== undefined || subnetIds.length > 0 ? [NETWORK_CALLS] : [];
  if (securityGroupId)
    access.push({ type: VPC_SECURITY_GROUP, uri: `security_group:${securityGroupId}` });
  if (secretArn) {
    const type = SourceAccessConfigurationType.of(kafka.authentication ?? 'SASL_SCRAM_512_AUTH');
    access.push({ type, uri: secretArn });
    calls.push({ actions: ['secretsmanager:GetSecretValue'], resources: [secretArn] });
  }
  if (clusterArn !== undefined) calls.push(...clusterCalls(stack, clusterArn, kafka));
  return {
    id: `kafka:${clusterArn ?? bootstrapServers?.[0] ?? ''}/${topic}`,
    calls,
    trigger: {
      eventSourceArn: clusterArn,
      kafkaBootstrapServers: bootstrapServers,
      kafkaTopic: topic,
      sourceAccessConfigurations: access.length > 0 ? access : undefined,
      supportS3OnFailureDestination: true,
    },
  };
}

function clusterCalls(
  stack: Stack,
  cluster: string,
  { topic, secretArn }: KafkaOptions,
): Source['calls'] {
  const actions = ['kafka:DescribeCluster', 'kafka:DescribeClusterV2', 'kafka:GetBootstrapBrokers'];
  if (secretArn) return [{ actions: [...actions, 'kafka:ListScramSecrets'], resources: [cluster] }];

  const { region, account, resourceName = '' } = Arn.split(cluster, ArnFormat.SLASH_RESOURCE_NAME);
  // The name of an ARN that is not resolved yet lacks the cluster's id.
  const name = Token.isUnresolved(cluster) ? `${resourceName}/*` : resourceName;
  const within = (resource: string, leaf: string) =>
    stack.formatArn({
      service: 'kafka',
      region,
      account,
      resource,
      resourceName: `${name}/${leaf}`,
    });
  const iam = (...verbs: string[]) => verbs.map((verb) => `kafka-cluster:${verb}`);
  return [
    {
      actions: [...actions, ...iam('Connect', 'DescribeClusterDynamicConfiguration')],
      resources: [cluster],
    },
    { actions: iam('DescribeTopic', 'ReadData'), resources: [within('topic', topic)] },
    { actions: iam('DescribeGroup', 'AlterGroup'), resources: [within('group', '*')] },
  ];
}

export function validateKafka(kafka: KafkaOptions): void {
  const keys: (keyof KafkaOptions)[] = ['topic', 'clusterArn', 'bootstrapServers', 'secretArn'];
  checkKeys('stream.kafka', kafka, [...keys, 'authentication', 'subnetIds', 'securityGroupId']);
  const {
    topic,
    clusterArn,
    bootstrapServers,
    secretArn,
    authentication,
    subnetIds,
    securityGroupId,
  } = kafka;
  if (!Token.isUnresolved(topic) && !/^[\w.-]{1,249}$/.test(text('stream.kafka.topic', topic))) {
    throw new Error(`stream.kafka.topic must be a topic's name, not "${topic}"`);
  }
  if ((clusterArn === undefined) === (bootstrapServers === undefined)) {
    throw new Error('stream.kafka must have one of clusterArn and bootstrapServers');
  }
  if (authentication !== undefined && !(secretArn && AUTHENTICATIONS.includes(authentication))) {
    throw new Error(
      `stream.kafka.authentication needs secretArn, and is one of ${AUTHENTICATIONS.join(', ')}`,
    );
  }
  if ((subnetIds === undefined) !== (securityGroupId === undefined) || (clusterArn && subnetIds)) {
    throw new Error(
      'stream.kafka.subnetIds and securityGroupId go together, with bootstrapServers',
    );
  }
  if (bootstrapServers === undefined) return;
  if (
    texts('stream.kafka.bootstrapServers', bootstrapServers).length === 0 ||
    !(secretArn ?? subnetIds)
  ) {
    throw new Error('stream.kafka.bootstrapServers needs a broker, and secretArn or subnetIds');
  }
}
