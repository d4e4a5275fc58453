import { join } from 'node:path';
import { Aws, Duration, IgnoreMode, Stack } from 'aws-cdk-lib';
import { Rule, type Schedule } from 'aws-cdk-lib/aws-events';
import { CfnJob, CfnTrigger } from 'aws-cdk-lib/aws-glue';
import { Grant, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { LogGroup, type LogGroupProps } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Asset, type AssetProps } from 'aws-cdk-lib/aws-s3-assets';
import { Construct } from 'constructs';
import type { Access } from './access';
import { ancestorWith } from './ancestor';
import type { GlueBuildOptions } from './glue-props';
import { readsExport, sourceOf } from './glue-source';
import { exempt } from './nag';
import type { Mapping } from './stream-mapping';
import { addWheel } from './wheel';

const SCRIPT = 'spark/build.py';
const PACKAGE = 'sparse_index_spark';
const LOGGING = ['logs:CreateLogGroup', 'logs:CreateLogStream', 'logs:PutLogEvents'];

export interface GlueBuildProps {
  readonly indexName: string;
  readonly build: GlueBuildOptions;
  readonly bucket: IBucket;
  readonly access: Access;
  readonly logs: LogGroupProps;
  /** The stream's, by which an export is read. */
  readonly mapping?: Mapping;
  readonly prebuiltFunctions?: string;
}

/** The Spark job on Glue, with its role, its logs and its schedule. */
export class GlueBuild extends Construct {
  readonly role: Role;
  /** Matches each run that fails, so that its metric counts them. */
  readonly failedRuns: Rule;

  constructor(scope: Construct, id: string, props: GlueBuildProps) {
    super(scope, id);
    const { indexName, build, access, logs } = props;
    const source = sourceOf(this, build);
    const commandLine = [...source.words, ...optionsOf(props)];

    this.role = new Role(this, 'Role', { assumedBy: new ServicePrincipal('glue.amazonaws.com') });
    access.grant('glue-build', this.role);
    source.statements.forEach((statement) => this.role.addToPolicy(statement));
    exempt(this.role, 'IAM5', 'The wildcards are the files of the input and of each new build.');

    const { script, modules } = this.addCode();
    const wheel = addWheel(this, props.prebuiltFunctions);
    this.allow(
      ['s3:GetObject'],
      `arn:${Aws.PARTITION}:s3:::${wheel.bucketName}/${wheel.objectKey}`,
    );
    const job = new CfnJob(this, 'Job', {
      name: `${indexName}-build`,
      description: 'Builds the index in full',
      role: this.role.roleArn,
      glueVersion: '5.0',
      command: { name: 'glueetl', pythonVersion: '3', scriptLocation: script },
      workerType: 'G.1X',
      numberOfWorkers: build.workers ?? 10,
      timeout: (build.timeout ?? Duration.hours(4)).toMinutes(),
      executionProperty: { maxConcurrentRuns: 1 },
      maxRetries: 0,
      defaultArguments: this.argumentsFor(commandLine),
      nonOverridableArguments: {
        ...source.glueArguments,
        '--extra-py-files': modules,
        '--additional-python-modules': wheel.s3ObjectUrl,
        '--custom-logGroup-prefix': this.addLogs(logs),
      },
    });
    exempt(job, 'GL1', 'CloudWatch encrypts the logs at rest, with a key of its own.');
    exempt(job, 'GL3', 'The job reads all of its input each time, and keeps no bookmark.');

    if (build.schedule) this.addTrigger(job, build.schedule, commandLine);
    this.failedRuns = new Rule(this, 'FailedRuns', {
      eventPattern: {
        source: ['aws.glue'],
        detailType: ['Glue Job State Change'],
        detail: { jobName: [job.ref], state: ['FAILED', 'TIMEOUT'] },
      },
    });
  }

  /** Only the trigger says `--scheduled`: a run started by hand is not held back by a rollback. */
  private addTrigger(job: CfnJob, schedule: Schedule, commandLine: string[]): void {
    new CfnTrigger(this, 'Trigger', {
      type: 'SCHEDULED',
      schedule: schedule.expressionString,
      startOnCreation: true,
      actions: [
        { jobName: job.ref, arguments: this.argumentsFor([...commandLine, '--scheduled']) },
      ],
    });
  }

  /** Glue's arguments are a map, which has no place for paths, order or repeats. */
  private argumentsFor(commandLine: string[]): Record<string, string> {
    return { '--arguments': Stack.of(this).toJsonString(commandLine) };
  }

  private addCode(): { script: string; modules: string } {
    const root = ancestorWith(SCRIPT);
    if (root === undefined) throw new Error(`${SCRIPT} is missing; pack this package again`);
    return {
      script: this.addAsset('Script', { path: join(root, SCRIPT) }),
      modules: this.addAsset('Modules', {
        path: join(root, 'spark'),
        exclude: ['/*', `!/${PACKAGE}`, '__pycache__'],
        ignoreMode: IgnoreMode.GIT,
      }),
    };
  }

  private addAsset(id: string, props: AssetProps): string {
    const { bucket, s3ObjectKey, s3ObjectUrl } = new Asset(this, id, props);
    // The asset's own `grantRead` covers every asset of every stack.
    this.allow(['s3:GetObject'], bucket.arnForObjects(s3ObjectKey));
    return s3ObjectUrl;
  }

  /** Returns the prefix of the two groups that Glue writes to. */
  private addLogs(logs: LogGroupProps): string {
    // The role's generated name keeps these clear of the groups that a deleted stack left.
    const prefix = `/aws-glue/jobs/${this.role.roleName}`;
    for (const name of ['output', 'error']) {
      const group = new LogGroup(this, name, { ...logs, logGroupName: `${prefix}/${name}` });
      this.allow(LOGGING, group.logGroupArn);
    }
    return prefix;
  }

  private allow(actions: string[], arn: string): void {
    Grant.addToPrincipal({ grantee: this.role, actions, resourceArns: [arn] });
  }
}

function optionsOf({ build, bucket, mapping }: GlueBuildProps): string[] {
  const { completeUntilLag: lag, options = [] } = build;
  return [
    ...['--out', bucket.s3UrlForObject()],
    ...(lag ? ['--complete-until-lag', `${lag.toMinutes()}m`] : []),
    ...(mapping && readsExport(build) ? ['--mapping', JSON.stringify(mapping)] : []),
    ...options,
  ];
}
