import { Stack } from 'aws-cdk-lib';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { type CodeSource, JoineryFunction } from '../function.ts';
import { catalogAccess } from './catalog-access.ts';
import { launchStatements } from './ec2-policy.ts';
import { LaunchToReady } from './launch-to-ready.ts';
import type { NodeAccess } from './node-access.ts';

interface LauncherProps {
  readonly cluster: string;
  readonly code: CodeSource;
  readonly inbox: IQueue;
  readonly nodeAccess: NodeAccess;
}

/** The `launch` function, which alone may start instances, and the workflow that calls it. */
export class Launcher extends Construct {
  readonly workflow: StateMachine;

  constructor(scope: Construct, id: string, { cluster, code, inbox, nodeAccess }: LauncherProps) {
    super(scope, id);
    const stack = Stack.of(this);
    const catalog = catalogAccess(stack);
    const launch = new JoineryFunction(this, 'Function', {
      name: 'launch',
      code,
      memoryMiB: 1024,
      timeoutSeconds: 120,
      environment: { ...nodeAccess.environment, ...catalog.environment },
      statements: [
        ...nodeAccess.lookups,
        nodeAccess.passRole,
        ...catalog.statements,
        ...launchStatements(stack, cluster),
      ],
    }).function;
    this.workflow = new LaunchToReady(this, 'LaunchToReady', { launch, inbox }).stateMachine;
  }
}
