// An index's storage alone, for functions that run under `cargo lambda watch`.

import { App, CfnOutput, LegacyStackSynthesizer, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { addConfig } from '../lib/config';
import { Storage } from '../lib/storage';
import { StreamStorage } from '../lib/stream-storage';

const indexName = 'local';

// With no assets and this synthesiser, the stack needs no `cdk bootstrap`.
const stack = new Stack(new App(), indexName, { synthesizer: new LegacyStackSynthesizer() });
const removalPolicy = RemovalPolicy.RETAIN;
const storage = new Storage(stack, 'Storage', { indexName, removalPolicy });
const streamStorage = new StreamStorage(stack, 'Stream', {
  stream: {},
  bucket: storage.bucket,
  removalPolicy,
});
const config = addConfig(stack, {
  indexName,
  storage,
  loaderFunction: 'loader',
  swapFunction: 'swap',
  stream: { storage: streamStorage, function: 'stream-delta' },
});

new CfnOutput(stack, 'FunctionConfig', { value: config });
new CfnOutput(stack, 'IndexUri', { value: `stack://${indexName}` });
