import { type Conditions, PolicyStatement } from 'aws-cdk-lib/aws-iam';

/** Statements are spelled out, because the CDK's `grant` methods allow more than the handlers call. */
export function allow(actions: string[], resources: string[], conditions?: Conditions): PolicyStatement {
  return new PolicyStatement({ actions, resources, conditions });
}
