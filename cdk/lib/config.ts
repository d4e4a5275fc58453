import { Stack } from 'aws-cdk-lib';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import type { Construct } from 'constructs';
import { parameterName } from './names';
import type { Storage } from './storage';
import type { StreamStorage } from './stream-storage';

export interface ConfigProps {
  readonly indexName: string;
  readonly storage: Storage;
  readonly loaderFunction: string;
  readonly swapFunction: string;
  readonly maxShrinkPercent?: number;
  readonly stream?: {
    readonly storage: StreamStorage;
    readonly function: string;
  };
}

/** Says where the parts of an index are: to the command line in SSM, and as JSON for functions. */
export function addConfig(scope: Construct, props: ConfigProps): string {
  const { indexName, storage, stream, loaderFunction, swapFunction, maxShrinkPercent = 50 } = props;
  const stack = Stack.of(scope);
  const config = {
    format: 1,
    name: indexName,
    bucket: storage.bucket.bucketName,
    blueTable: storage.blueTable.tableName,
    greenTable: storage.greenTable.tableName,
    controlTable: storage.controlTable.tableName,
    pointerParameter: parameterName(indexName, 'active'),
    loaderFunction,
    swapFunction,
    maxShrinkPercent,
    stream: stream && {
      arn: stream.storage.source.id,
      deltaTable: stream.storage.deltaTable.tableName,
      failureBucket: stream.storage.failureBucket.bucketName,
      function: stream.function,
      lanes: stream.storage.lanes,
      retentionDays: stream.storage.retention.toDays(),
    },
  };
  new StringParameter(scope, 'Config', {
    parameterName: parameterName(indexName, 'config'),
    // `build` reads an export by the mapping. The one function that needs it has its own copy.
    stringValue: stack.toJsonString({ ...config, mapping: stream?.storage.mapping }),
  });
  return stack.toJsonString(config);
}
