import { Annotations, Duration } from 'aws-cdk-lib';
import { Architecture } from 'aws-cdk-lib/aws-lambda';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Topic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import type { JwtOptions, SparseIndexProps } from '../lib';
import { Context } from './context';
import { readGlueBuild, readStream } from './json-settings';
import { checkContextKeys, type Key } from './keys';

const ARCHITECTURES = { arm64: Architecture.ARM_64, x86_64: Architecture.X86_64 };

const RETENTIONS = Object.fromEntries(
  Object.values(RetentionDays)
    .filter((days) => typeof days === 'number')
    .map((days) => [days, days]),
);

/** The construct's props, from the context of `scope`. */
export function readSettings(scope: Construct): SparseIndexProps {
  const context = new Context(scope.node);
  for (const key of checkContextKeys(context.keys())) {
    Annotations.of(scope).addWarning(`context ${key} is not a setting, and has no effect`);
  }
  const duration = (key: Key, inUnits: (amount: number) => Duration) => {
    const amount = context.number(key);
    return amount === undefined ? undefined : inUnits(amount);
  };
  const topicArn = context.text('alarmTopicArn');

  return {
    indexName: context.text('indexName'),
    stream: readStream(context),
    glueBuild: readGlueBuild(context),
    architecture: context.choice('architecture', ARCHITECTURES),
    prebuiltFunctions: context.text('prebuiltFunctions'),
    queryMemoryMb: context.number('queryMemoryMb'),
    allowUserIds: context.flag('allowUserIds'),
    jwt: readJwt(context),
    corsOrigins: context.list('corsOrigins'),
    throttle: { rateLimit: context.number('rateLimit'), burstLimit: context.number('burstLimit') },
    maxShrinkPercent: context.number('maxShrinkPercent'),
    maxIndexAge: duration('maxIndexAgeHours', Duration.hours),
    maxBuildAge: duration('maxBuildAgeHours', Duration.hours),
    maxLatency: duration('maxLatencyMs', Duration.millis),
    alarmTopic: topicArn ? Topic.fromTopicArn(scope, 'AlarmTopic', topicArn) : undefined,
    logRetention: context.choice('logRetentionDays', RETENTIONS),
    deleteData: context.flag('deleteData'),
  };
}

function readJwt(context: Context): JwtOptions | undefined {
  if (!context.keys().some((key) => key.startsWith('jwt'))) return undefined;

  const issuer = context.text('jwtIssuer');
  const audience = context.list('jwtAudience');
  if (!issuer || !audience) throw new Error('JWT needs both context jwtIssuer and jwtAudience');

  return {
    issuer,
    audience,
    scopes: context.list('jwtScopes'),
    tenantClaim: context.text('jwtTenantClaim'),
  };
}
