import { existsSync, readFileSync } from 'node:fs';
import { App } from 'aws-cdk-lib';
import { Context } from './context';
import { deployedTemplate } from './deployed';
import { recordOverrides, refuseLeftOff } from './left-off';
import { IndexStack } from './stack';

/** Runs the app for the `cdk` command. `extend` may add to its stack. */
export function launch(extend?: (stack: IndexStack) => void): void {
  synthesise(extend).catch((error: Error) => {
    // Only a mistake in the code needs its stack trace.
    const isBug = error instanceof TypeError || error instanceof ReferenceError;
    console.error(isBug ? error : `error: ${error.message}`);
    process.exitCode = 1;
  });
}

async function synthesise(extend?: (stack: IndexStack) => void): Promise<void> {
  const app = new App({ autoSynth: false });
  const stack = new IndexStack(app);
  extend?.(stack);
  recordOverrides(stack, contextOfCdkJson());
  const { template } = app.synth().getStackArtifact(stack.artifactId);

  // `cdk` bundles only for the commands that lead to a deploy: not for `destroy` or `bootstrap`.
  if (!stack.bundlingRequired || new Context(stack.node).text('reset') === 'all') return;
  const deployed = await deployedTemplate(stack.stackName);
  if (deployed) refuseLeftOff(stack, deployed, template);
}

function contextOfCdkJson(): Record<string, unknown> {
  return existsSync('cdk.json') ? (JSON.parse(readFileSync('cdk.json', 'utf8')).context ?? {}) : {};
}
