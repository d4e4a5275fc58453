import { ArnFormat, Stack } from 'aws-cdk-lib';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import { type FunctionKind, functionName, parameterName } from './names';
import { GENERATIONS_PREFIX, type Storage } from './storage';
import { JOURNAL_PREFIX, REJECTED_PREFIX, type StreamStorage } from './stream-storage';

/** The resources of an index, grouped as they are granted. */
type Target =
  | 'bucket'
  | 'generations'
  | 'timelines'
  | 'indexTables'
  | 'control'
  | 'pointer'
  | 'config'
  | 'workers'
  | StreamTarget;
type StreamTarget =
  'journal' | 'rejected' | 'deltas' | 'failureBucket' | 'failures' | 'streamFunction';

type Party = FunctionKind | 'operator' | 'glue-build';
type Calls = Partial<Record<Party, Partial<Record<Target, string[]>>>>;

/** The calls that each party makes, and so all that it is allowed. */
const CALLS: Calls = {
  loader: {
    bucket: ['s3:ListBucket'],
    generations: ['s3:GetObject'],
    indexTables: ['dynamodb:BatchWriteItem', 'dynamodb:Scan'],
    control: ['dynamodb:GetItem', 'dynamodb:PutItem'],
    workers: ['lambda:InvokeFunction'],
  },
  swap: {
    bucket: ['s3:ListBucket'],
    generations: ['s3:GetObject', 's3:DeleteObject'],
    indexTables: ['dynamodb:BatchGetItem'],
    control: ['dynamodb:GetItem', 'dynamodb:PutItem'],
    pointer: ['ssm:GetParameter', 'ssm:PutParameter'],
    workers: ['lambda:InvokeFunction'],
  },
  query: {
    timelines: ['s3:GetObject'],
    indexTables: ['dynamodb:BatchGetItem'],
    control: ['dynamodb:GetItem'],
    pointer: ['ssm:GetParameter'],
  },
  operator: {
    bucket: ['s3:ListBucket'],
    generations: ['s3:GetObject', 's3:PutObject'],
    indexTables: ['dynamodb:BatchGetItem'],
    control: ['dynamodb:GetItem', 'dynamodb:PutItem'],
    pointer: ['ssm:GetParameter'],
    config: ['ssm:GetParameter'],
    workers: ['lambda:InvokeFunction'],
  },
  'glue-build': {
    bucket: ['s3:ListBucket'],
    generations: ['s3:GetObject', 's3:PutObject', 's3:DeleteObject'],
  },
};

const READ_DELTAS = ['dynamodb:BatchGetItem', 'dynamodb:Query'];
/** A transaction is authorised by its actions, which are all puts. */
const WRITE_DELTAS = [...READ_DELTAS, 'dynamodb:PutItem'];

/** What a stream changes in that. */
const STREAM_CALLS: Calls = {
  'stream-delta': {
    // It lists nothing, but without this S3 reports a missing file as a denial.
    bucket: ['s3:ListBucket'],
    generations: ['s3:GetObject'],
    journal: ['s3:PutObject'],
    rejected: ['s3:PutObject'],
    deltas: WRITE_DELTAS,
    control: ['dynamodb:GetItem'],
    // Lambda makes the rest itself, with the function's role.
    failureBucket: ['s3:ListBucket'],
    failures: ['s3:PutObject'],
  },
  fold: {
    bucket: ['s3:ListBucket'],
    generations: ['s3:GetObject', 's3:PutObject'],
    journal: ['s3:GetObject'],
    control: ['dynamodb:GetItem'],
  },
  swap: {
    journal: ['s3:GetObject'],
    deltas: WRITE_DELTAS,
    failureBucket: ['s3:ListBucket'],
  },
  query: {
    deltas: READ_DELTAS,
    // Only the control item can vouch for a delta, so it polls that instead.
    pointer: [],
  },
  operator: {
    deltas: READ_DELTAS,
    rejected: ['s3:GetObject', 's3:PutObject', 's3:DeleteObject'],
    failureBucket: ['s3:ListBucket'],
    failures: ['s3:GetObject', 's3:DeleteObject'],
    streamFunction: ['lambda:InvokeFunction'],
  },
};

/** Grants by exact action, since the stock `grantRead` and `grantWrite` allow far more. */
export class Access {
  private readonly arns: Partial<Record<Target, string[]>>;
  private readonly streamCalls: Calls;

  constructor(indexName: string, storage: Storage, stream?: StreamStorage) {
    const stack = Stack.of(storage);
    const functionArn = (kind: FunctionKind) =>
      stack.formatArn({
        service: 'lambda',
        resource: 'function',
        resourceName: functionName(indexName, kind),
        arnFormat: ArnFormat.COLON_RESOURCE_NAME,
      });
    const parameterArn = (leaf: 'active' | 'config') =>
      stack.formatArn({ service: 'ssm', resource: `parameter${parameterName(indexName, leaf)}` });

    this.arns = {
      bucket: [storage.bucket.bucketArn],
      generations: [storage.bucket.arnForObjects(`${GENERATIONS_PREFIX}*`)],
      timelines: ['timelines/blocks-*', 'patch/tenants.*'].map((files) =>
        storage.bucket.arnForObjects(`${GENERATIONS_PREFIX}*/${files}`),
      ),
      indexTables: [storage.blueTable.tableArn, storage.greenTable.tableArn],
      control: [storage.controlTable.tableArn],
      pointer: [parameterArn('active')],
      config: [parameterArn('config')],
      workers: [functionArn('loader'), functionArn('swap')],
      ...(stream && {
        journal: [storage.bucket.arnForObjects(`${JOURNAL_PREFIX}*`)],
        rejected: [storage.bucket.arnForObjects(`${REJECTED_PREFIX}*`)],
        deltas: [stream.deltaTable.tableArn],
        failureBucket: [stream.failureBucket.bucketArn],
        failures: [stream.failureBucket.arnForObjects('*')],
        streamFunction: [functionArn('stream-delta')],
      }),
    };
    this.streamCalls = stream ? STREAM_CALLS : {};
  }

  grant(party: Party, grantee: IGrantable): Grant {
    return Object.entries({ ...CALLS[party], ...this.streamCalls[party] })
      .filter(([, actions]) => actions.length > 0)
      .map(([target, actions]) =>
        Grant.addToPrincipal({ grantee, actions, resourceArns: this.arns[target as Target] ?? [] }),
      )
      .reduce((all, grant) => all.combine(grant));
  }
}
