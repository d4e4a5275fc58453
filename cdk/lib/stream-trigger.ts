import { Duration } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import type { StreamStorage } from './stream-storage';

/** Has Lambda hand the stream's records to `handler`, and lets its role read them. */
export function addStreamTrigger(
  handler: lambda.Function,
  storage: StreamStorage,
  batchingWindow = Duration.seconds(1),
): void {
  storage.encryptionKey?.grantDecrypt(handler);
  for (const calls of storage.source.calls) handler.addToRolePolicy(new PolicyStatement(calls));
  handler.addEventSourceMapping('Trigger', {
    ...storage.source.trigger,
    // The journal's reach counts on the day of records that the stream already holds. A limit on
    // their age would discard those.
    startingPosition: lambda.StartingPosition.TRIM_HORIZON,
    batchSize: 1000,
    // Each batch is a write to S3, and without a window a shard has four batches a second.
    maxBatchingWindow: batchingWindow,
    // `S3OnFailureDestination` would also grant reading and deleting.
    onFailure: { bind: () => ({ destination: storage.failureBucket.bucketArn }) },
  });
}
