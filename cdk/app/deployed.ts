import { CloudFormationClient, GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import type { Json } from './template-settings';

/** The template of a stack in the account and region that the `cdk` command is about to use. */
export async function deployedTemplate(StackName: string): Promise<Json | undefined> {
  const { CDK_DEFAULT_ACCOUNT: account, CDK_DEFAULT_REGION: region } = process.env;
  // Without credentials, `cdk` can synthesise but not deploy.
  if (!account) return undefined;

  try {
    const caller = await new STSClient({ region }).send(new GetCallerIdentityCommand());
    if (caller.Account !== account) {
      throw new Error(`the credentials are of account ${caller.Account}, not ${account}`);
    }
    const cloudFormation = new CloudFormationClient({ region });
    const { TemplateBody } = await cloudFormation.send(new GetTemplateCommand({ StackName }));
    return TemplateBody ? JSON.parse(TemplateBody) : undefined;
  } catch (cause) {
    const { name, message } = cause as Error;
    if (name === 'ValidationError' && message.includes('does not exist')) return undefined;
    throw new Error(
      `the settings of the deployed stack ${StackName} cannot be read: ${message}\n` +
        'Choose a profile with AWS_PROFILE, since cdk does not pass --profile on, and allow it ' +
        'cloudformation:GetTemplate. To go on unchecked, add -c reset=all',
      { cause },
    );
  }
}
