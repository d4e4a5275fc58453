// What tests/aws deploys: the app's stack, and a role for each grant that the construct offers.

import { CfnOutput, type Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { launch } from '../../app/launch';

function addRole(stack: Stack, name: string): Role {
  const role = new Role(stack, name, { assumedBy: new AccountRootPrincipal() });
  new CfnOutput(stack, `${name}Role`, { value: role.roleArn });
  return role;
}

launch((stack) => {
  stack.index.grantOperate(addRole(stack, 'Operator'));
  stack.index.grantQuery(addRole(stack, 'Caller'));
});
