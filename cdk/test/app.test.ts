import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { appStack, EVERY_OPTION, tempFolder } from './support/synth';
import { alarmNamed, flatten, functionNamed, propertiesOf } from './support/template';

test('the outputs name the API, the bucket and the index', () => {
  const outputs = Object.entries(Template.fromStack(appStack()).findOutputs('*'));
  assert.deepEqual(Object.fromEntries(outputs.map(([key, { Value }]) => [key, flatten(Value)])), {
    ApiUrl: '<ApiHttp.ApiEndpoint>',
    BucketName: '<StorageBucket>',
    IndexUri: 'stack://sparse-index',
  });
});

test('every context key reaches the template', () => {
  const stack = appStack(EVERY_OPTION);
  const template = Template.fromStack(stack);
  assert.equal(stack.stackName, 'audiences');

  const { Architectures, Environment } = functionNamed(template, 'ads-query');
  assert.deepEqual(Architectures, ['x86_64']);
  assert.equal(Environment.Variables.SPARSE_INDEX_TENANT_CLAIM, 'tenants');
  assert.equal(JSON.parse(flatten(Environment.Variables.SPARSE_INDEX_CONFIG)).maxShrinkPercent, 20);

  assert.equal(alarmNamed(template, 'ads-index-too-old').Threshold, 5400);
  assert.equal(alarmNamed(template, 'ads-build-too-old').Threshold, 172_800);
  assert.equal(alarmNamed(template, 'ads-api-latency').Threshold, 250);
  for (const [type, properties] of Object.entries({
    'AWS::ApiGatewayV2::Authorizer': {
      JwtConfiguration: { Issuer: EVERY_OPTION.jwtIssuer, Audience: ['web', 'mobile'] },
    },
    'AWS::ApiGatewayV2::Route': { AuthorizationScopes: ['index/read'] },
    'AWS::ApiGatewayV2::Api': { CorsConfiguration: { AllowOrigins: [EVERY_OPTION.corsOrigins] } },
    'AWS::ApiGatewayV2::Stage': {
      DefaultRouteSettings: { ThrottlingRateLimit: 5, ThrottlingBurstLimit: 10 },
    },
    'AWS::CloudWatch::Alarm': { AlarmActions: [EVERY_OPTION.alarmTopicArn] },
    'AWS::Logs::LogGroup': { RetentionInDays: 7 },
  })) {
    template.hasResourceProperties(type, properties);
  }
  template.hasResource('AWS::S3::Bucket', { DeletionPolicy: 'Delete' });
});

test('context may be JSON values, as in cdk.json', () => {
  const corsOrigins = ['https://a.example.com', 'https://b.example.com'];
  const template = Template.fromStack(appStack({ corsOrigins, maxLatencyMs: 9, deleteData: true }));
  const { CorsConfiguration } = propertiesOf(template, 'AWS::ApiGatewayV2::Api');
  assert.deepEqual(CorsConfiguration.AllowOrigins, corsOrigins);
  assert.equal(alarmNamed(template, 'sparse-index-api-latency').Threshold, 9);
  template.hasResource('AWS::S3::Bucket', { DeletionPolicy: 'Delete' });
});

test('the text "false" does not delete data', () => {
  const template = Template.fromStack(appStack({ deleteData: 'false' }));
  template.hasResource('AWS::S3::Bucket', { DeletionPolicy: 'Retain' });
});

const REFUSED: [Record<string, string>, RegExp][] = [
  [{ architecture: 'amd64' }, /architecture must be one of arm64, x86_64, not "amd64"/],
  [{ deleteData: 'yes' }, /deleteData must be one of true, false/],
  [{ rateLimit: 'fast' }, /rateLimit must be a number/],
  [{ logRetentionDays: '8' }, /logRetentionDays must be one of 1, 3, 5, 7, 14/],
  [{ jwtTenantClaim: 'tenants' }, /needs both context jwtIssuer and jwtAudience/],
];

for (const [context, message] of REFUSED) {
  test(`context ${JSON.stringify(context)} is refused`, () => {
    assert.throws(() => appStack(context), message);
  });
}

const MEANT = {
  'use alarmTopicArn': ['alarmTopic', 'alarmTopicARN', 'alarm-topic', 'alrmTopicArn', 'alarmEmail'],
  'use logRetentionDays': ['logRetention', 'logRetensionDays', 'LOG_RETENTION_DAYS'],
  'use maxIndexAgeHours': ['maxIndexAge', 'maxIndexAgeDays'],
  'use maxBuildAgeHours': ['maxBuildAge'],
  'use maxLatencyMs': ['maxLatency', 'maxLatencySeconds'],
  'use rateLimit and burstLimit': ['throttle', 'throttle.rateLimit'],
  'use rateLimit': ['rateLimt'],
  'use jwtIssuer and jwtAudience': ['jwt', 'jwtSecret'],
  'use jwtTenantClaim': ['jwtTenantsClaim', 'tenantClaim', 'jwt.tenantClaim'],
  'use jwtScopes': ['scopes', 'jwtScope'],
  'use corsOrigins': ['cors', 'corsOrigin'],
  'use architecture': ['arch'],
  'use stream': ['straem', 'streams'],
  'use stackName': ['stackname'],
  'inside context stream, which is JSON': ['lanes', 'stream.lanes', 'retentionDays', 'memoryMb'],
  'inside context glueBuild, which is JSON': ['workers', 'glueBuildPaths'],
};

for (const [advice, keys] of Object.entries(MEANT)) {
  test(`${keys.join(', ')}: ${advice}`, () => {
    for (const key of keys) {
      assert.throws(() => appStack({ [key]: '7' }), new RegExp(`context ${key} .*${advice}$`));
    }
  });
}

test("the CDK's own keys pass, and another tool's get a warning", () => {
  const own = { '@aws-cdk/core:checkSecretUsage': true, 'acknowledged-issue-numbers': [1] };
  const stack = appStack({ ...own, team: 'ads', env: 'prod', stage: 'beta' });
  const warnings = Annotations.fromStack(stack).findWarning('*', Match.stringLikeRegexp('context'));
  assert.deepEqual(
    warnings.map(({ entry }) => entry.data),
    ['team', 'env', 'stage'].map((key) => `context ${key} is not a setting, and has no effect`),
  );
});

test('a wrong setting prints its message and nothing else', () => {
  const { status, stderr } = spawnSync(process.execPath, ['--import', 'tsx', 'app/main.ts'], {
    env: { CDK_CONTEXT_JSON: '{"rateLimit": "fast"}', CDK_OUTDIR: tempFolder() },
    encoding: 'utf8',
  });
  assert.deepEqual(
    [status, stderr],
    [1, 'error: context rateLimit must be a number, not "fast"\n'],
  );
});
