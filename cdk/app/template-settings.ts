// Reads back from a template the settings that guard data and access. The template may be that of
// any release, so this goes by what the resources say.

import { RetentionDays } from 'aws-cdk-lib/aws-logs';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a template is any JSON
export type Json = any;

/** Each setting that has an effect, by its context key or `stream.FIELD`. */
export function settingsOf(template: Json): Record<string, unknown> {
  const resources = (type: string): Json[] =>
    Object.values<Json>(template.Resources ?? {}).filter(({ Type }) => Type === `AWS::${type}`);
  const all = (type: string) => resources(type).map(({ Properties }) => Properties);

  const parameter = all('SSM::Parameter').find(({ Name }) => /\/config$/.test(Name));
  if (!parameter) return {};
  const config = JSON.parse(literalParts(parameter.Value));
  const jwt = all('ApiGatewayV2::Authorizer')[0]?.JwtConfiguration;
  const throttle = all('ApiGatewayV2::Stage')[0]?.DefaultRouteSettings;
  const logs = resources('Logs::LogGroup')[0];
  const variable = (name: string): Json =>
    all('Lambda::Function')
      .map(({ Environment }) => Environment?.Variables?.[name])
      .find(Boolean);
  const columns = JSON.parse(variable('SPARSE_INDEX_COLUMNS') ?? '{}');
  const mapping = Object.entries({ ...config.mapping, ...columns });
  const source = config.stream?.arn?.startsWith('kafka:') ? 'kafka' : 'streamArn';

  return {
    indexName: config.name,
    stream: config.stream && {},
    [`stream.${source}`]: config.stream?.arn || undefined,
    'stream.retentionDays': config.stream?.retentionDays,
    ...Object.fromEntries(mapping.map(([field, value]) => [`stream.${fieldOf(field)}`, value])),
    glueBuild: all('Glue::Job')[0] && {},
    jwtIssuer: jwt?.Issuer,
    jwtAudience: jwt?.Audience,
    jwtScopes: all('ApiGatewayV2::Route')[0]?.AuthorizationScopes,
    jwtTenantClaim: variable('SPARSE_INDEX_TENANT_CLAIM'),
    corsOrigins: all('ApiGatewayV2::Api')[0]?.CorsConfiguration?.AllowOrigins,
    rateLimit: throttle?.ThrottlingRateLimit,
    burstLimit: throttle?.ThrottlingBurstLimit,
    maxShrinkPercent: config.maxShrinkPercent,
    alarmTopicArn: all('CloudWatch::Alarm')[0]?.AlarmActions?.[0],
    logRetentionDays: logs && (logs.Properties?.RetentionInDays ?? RetentionDays.INFINITE),
    // Only losing `false` is a danger.
    deleteData: resources('S3::Bucket')[0]?.DeletionPolicy === 'Retain' ? false : undefined,
  };
}

/** The field of `stream` that gives a field of its mapping, or one of its columns' options. */
function fieldOf(name: string): string {
  const irregular: Record<string, string> = { property: 'properties', 'null-value': 'nullValues' };
  const camel = (dashed: string) => dashed.replace(/-(.)/g, (_, it: string) => it.toUpperCase());
  return irregular[name] ?? camel(name.replace(/-column$/, ''));
}

/** A string of the template, without its references to other resources. */
function literalParts(value: Json): string {
  if (typeof value === 'string') return value;
  return value['Fn::Join']?.[1].map(literalParts).join('') ?? '';
}
