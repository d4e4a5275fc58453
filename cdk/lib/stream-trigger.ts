import { Duration } from 'aws-cdk-lib';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import type { StreamStorage } from './stream-storage';

/** Has Lambda hand the stream's records to `handler`, whose role must already allow that. */
export function addStreamTrigger(
  handler: lambda.Function,
  storage: StreamStorage,
  batchingWindow = Duration.seconds(1),
): void {
  storage.sourceTable?.encryptionKey?.grantDecrypt(handler);
  handler.addEventSourceMapping('Trigger', {
    eventSourceArn: storage.streamArn,
    // The journal's reach counts on the day of records that the stream already holds. A limit on
    // their age would discard those.
    startingPosition: lambda.StartingPosition.TRIM_HORIZON,
    batchSize: 1000,
    // Each batch is a write to S3, and without a window a shard has four batches a second.
    maxBatchingWindow: batchingWindow,
    reportBatchItemFailures: true,
    // No bisecting: bad records are set aside, so a failure is one that each half would meet too.
    retryAttempts: 10,
    // `S3OnFailureDestination` would also grant reading and deleting.
    onFailure: { bind: () => ({ destination: storage.failureBucket.bucketArn }) },
  });
}
