import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NestedStack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import type { SparseIndexProps } from '../lib';
import { addIndex, emptyStack, synth } from './support/synth';
import { functionNamed, resourcesOf } from './support/template';

const jwt = { issuer: 'https://login.example.com', audience: ['web'] };

const REFUSED: [string, SparseIndexProps, RegExp][] = [
  ['an empty name', { indexName: '' }, /1 to 57 letters/],
  ['a name with a slash', { indexName: 'a/b' }, /not "a\/b"/],
  ['a name too long for Lambda', { indexName: 'a'.repeat(58) }, /1 to 57 letters/],
  ['a share above 100', { maxShrinkPercent: 101 }, /from 0 to 100/],
  ['too little memory for queries', { queryMemoryMb: 128 }, /from 512 to 10240/],
  ['a negative share', { maxShrinkPercent: -1 }, /from 0 to 100/],
  ['a fraction for a percentage', { maxShrinkPercent: 0.5 }, /whole number/],
  ['an issuer that is no URL', { jwt: { ...jwt, issuer: 'login' } }, /https:\/\/ URL/],
  ['no audience', { jwt: { ...jwt, audience: [] } }, /at least one audience/],
  ['an empty tenant claim', { jwt: { ...jwt, tenantClaim: '' } }, /tenantClaim is empty/],
];

for (const [what, props, message] of REFUSED) {
  test(`${what} is refused`, () => {
    assert.throws(() => addIndex(emptyStack(), props), message);
  });
}

test('the longest name just fits a function name', () => {
  const indexName = 'a'.repeat(57);
  assert.equal(functionNamed(synth({ indexName }), `${indexName}-loader`).FunctionName.length, 64);
});

test('a nested stack has no name to lend', () => {
  assert.throws(() => addIndex(new NestedStack(emptyStack(), 'Nested')), /pass it explicitly/);
});

test('two indexes in one stack share no name', () => {
  const stack = emptyStack();
  addIndex(stack, { indexName: 'web' }, 'Web');
  addIndex(stack, { indexName: 'mobile' }, 'Mobile');
  const template = Template.fromStack(stack);

  for (const [type, property] of [
    ['AWS::Lambda::Function', 'FunctionName'],
    ['AWS::SSM::Parameter', 'Name'],
    ['AWS::CloudWatch::Alarm', 'AlarmName'],
    ['AWS::CloudWatch::Dashboard', 'DashboardName'],
  ]) {
    const names = resourcesOf(template, type).map((it) => JSON.stringify(it.Properties[property]));
    assert.equal(new Set(names).size, names.length, type);
  }
});
