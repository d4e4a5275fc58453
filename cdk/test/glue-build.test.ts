import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { test } from 'node:test';
import { App, CfnParameter, Duration } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Schedule } from 'aws-cdk-lib/aws-events';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { addIndex, appStack, emptyStack, prebuilt, synth } from './support/synth';
import { flatten, lines, permissionsOf, propertiesOf, resourcesOf } from './support/template';

const JOB = 'AWS::Glue::Job';
const TRIGGER = 'AWS::Glue::Trigger';
const OUT = ['--out', 's3://<StorageBucket>'];
const SPARK = resolve(__dirname, '../../spark');

const paths = ['s3://lake/events/'];
const exported = ['s3://backups/app/AWSDynamoDB/01782820800000-0a1b2c3d/'];
const table = { name: 'ads.events', location: 's3://lake/warehouse/events' };

const s3 = (rest: string) => `arn:<Partition>:s3:::${rest}`;
const glue = (rest: string) => `arn:<Partition>:glue:<Region>:<AccountId>:${rest}`;

function commandLine(glueArguments: Record<string, unknown>): string[] {
  return JSON.parse(flatten(glueArguments['--arguments']));
}

function jobCommandLine(template: Template): string[] {
  return commandLine(propertiesOf(template, JOB).DefaultArguments);
}

function jobPermissions(template: Template, about = /./): string[] {
  const [roleId] = propertiesOf(template, JOB).Role['Fn::GetAtt'];
  return permissionsOf(template, roleId).filter((line) => about.test(line));
}

const template = synth({ glueBuild: { paths } });
const job = propertiesOf(template, JOB);

test('there is no job unless it is asked for', () => {
  assert.doesNotMatch(JSON.stringify(synth({ stream: {} }).toJSON()), /Glue|aws.glue/);
});

test('the job runs on Glue 5, one run at a time, and only when started', () => {
  template.hasResourceProperties(JOB, {
    Name: 'shop-build',
    GlueVersion: '5.0',
    Command: { Name: 'glueetl' },
    ExecutionProperty: { MaxConcurrentRuns: 1 },
    NumberOfWorkers: 10,
    Timeout: 240,
  });
  assert.deepEqual(jobCommandLine(template), [...paths, ...OUT]);
  template.resourceCountIs(TRIGGER, 0);
});

test('only the runs of the schedule are marked as scheduled', () => {
  const template = synth({
    stream: {},
    glueBuild: {
      paths,
      schedule: Schedule.cron({ hour: '3', minute: '0' }),
      completeUntilLag: Duration.hours(2),
      options: ['--user-column', 'User "ID"'],
    },
  });
  const words = [...paths, ...OUT, '--complete-until-lag', '120m', '--user-column', 'User "ID"'];
  assert.deepEqual(jobCommandLine(template), words);

  const { Schedule: schedule, StartOnCreation, Actions } = propertiesOf(template, TRIGGER);
  assert.deepEqual([schedule, StartOnCreation], ['cron(0 3 * * ? *)', true]);
  assert.equal(flatten(Actions[0].JobName), '<GlueBuildJob>');
  assert.deepEqual(commandLine(Actions[0].Arguments), [...words, '--scheduled']);
});

test('the options for repeats, order and values reach the job', () => {
  const options = [
    ...['--count-up-to', '4', '--paths', '7,30', '--max-path-length', '64'],
    ...['--value-column', 'price', '--order-column', 'step'],
  ];
  const template = synth({ glueBuild: { paths, options } });
  assert.deepEqual(jobCommandLine(template), [...paths, ...OUT, ...options]);
});

test("an export is read by the stream's mapping, and needs no lag", () => {
  const template = synth({
    stream: { user: 'who', value: 'price' },
    glueBuild: { paths: exported },
  });
  const [mapping, ...words] = jobCommandLine(template).reverse();
  assert.deepEqual(words.reverse(), [...exported, ...OUT, '--mapping']);
  const { user, value } = JSON.parse(mapping);
  assert.deepEqual([user, value], [{ path: 'who' }, 'price']);
});

test('the job gets the script, and the whole package at the root of a zip', () => {
  const stack = emptyStack();
  addIndex(stack, { glueBuild: { paths } });
  const { Command, NonOverridableArguments } = propertiesOf(Template.fromStack(stack), JOB);
  const staged = (url: unknown) =>
    join((App.of(stack) as App).outdir, `asset.${basename(flatten(url), '.zip')}`);
  const within = (folder: string) => readdirSync(folder, { recursive: true, encoding: 'utf8' });

  const script = readFileSync(staged(Command.ScriptLocation), 'utf8');
  assert.equal(script, readFileSync(join(SPARK, 'build.py'), 'utf8'));
  assert.deepEqual(
    within(staged(NonOverridableArguments['--extra-py-files'])).sort(),
    within(SPARK)
      .filter((path) => path.startsWith('sparse_index_spark') && !path.includes('__pycache__'))
      .sort(),
  );
});

test('without a wheel among the prebuilt functions, the error has the command', () => {
  const prebuiltFunctions = prebuilt();
  rmSync(
    join(
      prebuiltFunctions,
      readdirSync(prebuiltFunctions).find((it) => it.endsWith('.whl')),
    ),
  );
  assert.throws(
    () => synth({ prebuiltFunctions, glueBuild: { paths } }),
    /maturin build --release/,
  );
});

test('the job may read its code and input, write generations and log, and nothing else', () => {
  const shipped = ['--extra-py-files', '--additional-python-modules'];
  const code = [
    job.Command.ScriptLocation,
    ...shipped.map((it) => job.NonOverridableArguments[it]),
  ];
  const generations = '<StorageBucket.Arn>/generations/*';
  const logs = ['<GlueBuilderror.Arn>', '<GlueBuildoutput.Arn>'];
  const calls = {
    's3:ListBucket': ['<StorageBucket.Arn>', s3('lake')],
    's3:GetObject': [
      ...code.map((url) => flatten(url).replace('s3://', s3(''))),
      ...['lake/events', 'lake/events/*', 'lake/events_$folder$'].map(s3),
      generations,
    ],
    's3:PutObject': [generations],
    's3:DeleteObject': [generations],
    'logs:CreateLogGroup': logs,
    'logs:CreateLogStream': logs,
    'logs:PutLogEvents': logs,
  };
  assert.deepEqual(jobPermissions(template), lines(calls));
});

test('a pattern opens the folder above it', () => {
  const readable = (path: string) =>
    jobPermissions(synth({ glueBuild: { paths: [path] } }), /:::lake\/.*\*/);
  assert.deepEqual(readable('s3://lake/a/dt=2026-*/x.csv'), [`s3:GetObject ${s3('lake/a/*')}`]);
  assert.deepEqual(readable('s3://lake'), [`s3:GetObject ${s3('lake/*')}`]);
});

test('a table is read through the catalog', () => {
  const template = synth({ glueBuild: { table } });
  assert.deepEqual(jobCommandLine(template), ['--table', 'ads.events', ...OUT]);
  template.hasResourceProperties(JOB, {
    NonOverridableArguments: { '--enable-glue-datacatalog': 'true', '--conf': Match.absent() },
  });
  const toTable = ['catalog', 'database/ads', 'table/ads/events'].map(glue);
  const databases = ['ads', 'default', 'global_temp'].map((name) => glue(`database/${name}`));
  assert.deepEqual(
    jobPermissions(template, /^glue:|lake.*\*/),
    lines({
      'glue:GetDatabase': [glue('catalog'), ...databases],
      'glue:GetTable': toTable,
      'glue:GetPartitions': toTable,
      'glue:BatchGetPartition': toTable,
      's3:GetObject': [s3('lake/warehouse/events/*')],
    }),
  );
});

for (const [format, name, catalog] of [
  ['iceberg', 'glue_catalog.ads.events', 'glue_catalog=org.apache.iceberg.spark.SparkCatalog'],
  ['delta', 'ads.events', 'spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog'],
] as const) {
  test(`a table of ${format} is read through its own catalog`, () => {
    const template = synth({ glueBuild: { table: { ...table, format } } });
    const { NonOverridableArguments: settings } = propertiesOf(template, JOB);
    assert.equal(settings['--datalake-formats'], format);
    assert.ok(settings['--conf'].split(' --conf ').includes(`spark.sql.catalog.${catalog}`));
    assert.deepEqual(jobCommandLine(template), ['--table', name, ...OUT]);
  });
}

test('the source may be made of values that only the deployment knows', () => {
  const stack = emptyStack();
  const part = new CfnParameter(stack, 'Part').valueAsString;
  const location = new Bucket(stack, 'Lake').s3UrlForObject(part);
  addIndex(stack, { glueBuild: { table: { name: `${part}.events`, location } } });
  assert.deepEqual(jobPermissions(Template.fromStack(stack), /GetTable.*table|Lake.*\*/), [
    `glue:GetTable ${glue('table/<Part>/events')}`,
    `s3:GetObject ${s3('<Lake>/<Part>/*')}`,
  ]);
});

test("the job's role takes further grants", () => {
  const stack = emptyStack();
  const { glueBuildRole } = addIndex(stack, { glueBuild: { paths } });
  assert.ok(glueBuildRole);
  new Key(stack, 'Key').grantDecrypt(glueBuildRole);
  assert.deepEqual(jobPermissions(Template.fromStack(stack), /^kms/), ['kms:Decrypt <Key.Arn>']);
});

test("the job logs to groups that have the index's retention", () => {
  const prefix = flatten(job.NonOverridableArguments['--custom-logGroup-prefix']);
  const named = resourcesOf(template, 'AWS::Logs::LogGroup')
    .map((group) => group.Properties)
    .filter((group) => group.LogGroupName !== undefined);
  assert.deepEqual(
    named.map((group) => [flatten(group.LogGroupName), group.RetentionInDays]),
    ['output', 'error'].map((name) => [`${prefix}/${name}`, 30]),
  );
});

test('a rule matches the runs of this job that fail or time out', () => {
  const rule = propertiesOf(template, 'AWS::Events::Rule', {
    EventPattern: { source: ['aws.glue'], 'detail-type': ['Glue Job State Change'] },
  });
  const { jobName, state } = rule.EventPattern.detail;
  assert.deepEqual([jobName.map(flatten), state], [['<GlueBuildJob>'], ['FAILED', 'TIMEOUT']]);
});

test('the app takes the job as JSON', () => {
  const schedule = 'cron(0 3 ? * SUN *)';
  const glueBuild = {
    paths,
    schedule,
    completeUntilLagMinutes: 90,
    timeoutMinutes: 45,
    workers: 3,
  };
  const template = Template.fromStack(appStack({ glueBuild: JSON.stringify(glueBuild) }));
  template.hasResourceProperties(JOB, { NumberOfWorkers: 3, Timeout: 45 });
  template.hasResourceProperties(TRIGGER, { Schedule: schedule });
  assert.deepEqual(jobCommandLine(template), [...paths, ...OUT, '--complete-until-lag', '90m']);
});

const REFUSED: [object, RegExp][] = [
  [{}, /must have one of paths and table/],
  [{ paths, table }, /must have one of paths and table/],
  [{ paths: [] }, /paths is empty/],
  [{ paths: paths[0] }, /paths must be a list of strings/],
  [{ paths: ['lake/events'] }, /takes s3:\/\/BUCKET\/KEY, not "lake\/events"/],
  [{ paths: ['s3://*/events'] }, /takes s3:\/\/BUCKET\/KEY/],
  [{ table: { ...table, name: 'events' } }, /must be DATABASE.TABLE, not "events"/],
  [{ table: { name: table.name } }, /table.location must be a string/],
  [{ table: { ...table, format: 'hudi' } }, /must be iceberg or delta, not "hudi"/],
  [{ paths, schedule: 'rate(1 day)' }, /schedule must be cron/],
  [{ paths, options: ['--horizon', 90] }, /options\[1\] must be a string, not 90/],
  [{ paths, options: ['--out=s3://other'] }, /may not have --out=s3:\/\/other/],
  [{ paths, workers: 1 }, /workers must be a whole number of at least 2/],
  [{ paths, timeoutMinutes: 10_081 }, /timeout must be a whole number from 1 to 10080/],
  [{ paths, timeout: 60 }, /glueBuild.timeout is none of/],
  [{ paths }, /with a stream, set glueBuild.completeUntilLag/],
  [{ paths, completeUntilLagMinutes: 0.5 }, /must be whole minutes/],
  [{ paths, completeUntilLagMinutes: 10_080 }, /must be shorter than stream.retention/],
  [{ paths: exported, completeUntilLagMinutes: 60 }, /an export says when it was taken/],
  [{ paths: exported, schedule: 'cron(0 3 * * ? *)' }, /an export never changes/],
];

for (const [glueBuild, message] of REFUSED) {
  test(`the job ${JSON.stringify(glueBuild)} is refused`, () => {
    assert.throws(() => appStack({ stream: {}, glueBuild }), message);
  });
}
