import { Token } from 'aws-cdk-lib';
import { checkRange } from './checks';
import { validateGlueBuild } from './glue-validation';
import { functionName } from './names';
import type { JwtOptions, SparseIndexProps } from './props';
import { validateStream } from './stream-validation';

const MAX_FUNCTION_NAME_LENGTH = 64;

/** Refuses at synthesis what would otherwise fail during, or after, the deployment. */
export function validate(indexName: string, props: SparseIndexProps): void {
  const longestSuffix = functionName('', props.stream ? 'stream-delta' : 'loader');
  validateName(indexName, MAX_FUNCTION_NAME_LENGTH - longestSuffix.length);
  if (props.stream) validateStream(props.stream);
  if (props.glueBuild) validateGlueBuild(props.glueBuild, props.stream);
  if (props.maxShrinkPercent !== undefined) {
    checkRange('maxShrinkPercent', props.maxShrinkPercent, 0, 100);
  }
  if (props.queryMemoryMb !== undefined) {
    checkRange('queryMemoryMb', props.queryMemoryMb, 512, 10_240);
  }
  if (props.jwt) validateJwt(props.jwt);
}

function validateName(name: string, maxLength: number): void {
  if (Token.isUnresolved(name)) {
    throw new Error('indexName must be known at synthesis; in a nested stack, pass it explicitly');
  }
  if (!/^[\w-]+$/.test(name) || name.length > maxLength) {
    throw new Error(
      `indexName (by default the stack's name) must be 1 to ${maxLength} letters, digits, ` +
        `hyphens and underscores, not "${name}"`,
    );
  }
}

function validateJwt(jwt: JwtOptions): void {
  if (!Token.isUnresolved(jwt.issuer) && !jwt.issuer.startsWith('https://')) {
    throw new Error(`jwt.issuer must be an https:// URL, not "${jwt.issuer}"`);
  }
  if (jwt.audience.length === 0) {
    throw new Error('jwt.audience must name at least one audience');
  }
  if (jwt.tenantClaim?.trim() === '') {
    throw new Error('jwt.tenantClaim is empty; leave it out to show every caller every tenant');
  }
}
