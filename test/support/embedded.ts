import { onTestFinished } from 'vitest';
import { arnOf, iamArnOf } from '../../local/aws/account.ts';
import type { Template } from '../../local/aws/cloudformation.ts';
import { type AccountOptions, type Deployment, deploy } from '../../local/aws/deployment.ts';
import type { LambdaOptions } from '../../local/aws/lambda.ts';
import { type VirtualClock, virtualClock } from '../../local/clock.ts';
import { builtInCatalog } from '../../shared/catalog/built-in.ts';

export const START_MS = Date.UTC(2027, 0, 1);
export const ADMIN_ROLE = iamArnOf('role/admin');
export const NO_MACHINES = { started: (): void => {}, terminated: (): void => {} };

type Resources = Template['Resources'];

export interface TestAccount extends Deployment {
  readonly clock: VirtualClock;
  /** The configuration of a client that may do anything. */
  readonly admin: object;
}

export function testClock(): VirtualClock {
  const clock = virtualClock(START_MS);
  onTestFinished(() => clock.uninstall());
  return clock;
}

export function roleResource(RoleName: string, ...Statement: object[]): Resources[string] {
  return { Type: 'AWS::IAM::Role', Properties: { RoleName, Policies: [{ PolicyDocument: { Statement } }] } };
}

export function queueResource(QueueName: string, properties: object = {}): Resources[string] {
  return { Type: 'AWS::SQS::Queue', Properties: { QueueName, ...properties } };
}

export function functionResource(FunctionName: string, properties: object = {}): Resources[string] {
  return { Type: 'AWS::Lambda::Function', Properties: { FunctionName, Role: ADMIN_ROLE, ...properties } };
}

export function bodiesIn(account: Deployment, queue: string): string[] {
  return account.sqs.queue(arnOf('sqs', queue)).bodies();
}

/** An embedded account that holds these resources, on a virtual clock, until the test ends. */
export function testAccount(resources: Resources, options: Partial<AccountOptions & LambdaOptions> = {}): TestAccount {
  const clock = testClock();
  const Admin = roleResource('admin', { Effect: 'Allow', Action: '*', Resource: '*' });
  const defaults = { catalog: builtInCatalog(), machines: NO_MACHINES, seed: 1, functions: {}, log: (): void => {} };
  const deployment = deploy({ Test: { Resources: { Admin, ...resources } } }, { ...defaults, ...options });
  onTestFinished(() => deployment.stop());
  return { ...deployment, clock, admin: deployment.gateway.clientConfig({ name: 'admin', principal: ADMIN_ROLE }) };
}
