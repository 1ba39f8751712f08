import { CfnOutput, Stack, type StackProps } from 'aws-cdk-lib';
import { EventBus } from 'aws-cdk-lib/aws-events';
import type { Construct } from 'constructs';
import type { ClusterConfig } from '../config.ts';
import type { CodeSource } from '../function.ts';
import { BUS_NAME } from '../names.ts';
import { AgentAccess } from './agent-access.ts';
import { Alarms } from './alarms.ts';
import { Consolidator } from './consolidator.ts';
import { Intake } from './intake.ts';
import { Launcher } from './launcher.ts';
import { NodeAccess } from './node-access.ts';
import { Queues } from './queues.ts';
import { Resolver } from './resolver.ts';
import { Retire } from './retire.ts';
import { Scheduler } from './scheduler.ts';
import { Storage } from './storage.ts';

interface ClusterStackProps extends StackProps {
  readonly cluster: ClusterConfig;
  readonly code: CodeSource;
  /** For simulations, whose manifests name other accounts' roles: every class gets the cluster's one node role. */
  readonly acceptAnyRole?: boolean;
}

/** One cluster's control plane. It shares no queue, log, function or role with another's. */
export class ClusterStack extends Stack {
  constructor(scope: Construct, id: string, { cluster, code, acceptAnyRole = false, ...props }: ClusterStackProps) {
    super(scope, id, { description: `Joinery: the control plane of the cluster ${cluster.name}`, ...props });
    const bus = EventBus.fromEventBusName(this, 'Bus', BUS_NAME);
    const queues = new Queues(this, 'Queues', cluster.name);
    const storage = new Storage(this, 'Storage');
    const { inbox, commands } = queues;
    const { bucket } = storage;
    const nodeAccess = new NodeAccess(this, 'Nodes', { cluster, bucket, acceptAnyRole });
    const agent = new AgentAccess(this, 'Agent', { cluster, bus, commands, bucket });
    const workflows = {
      launch: new Launcher(this, 'Launch', { cluster: cluster.name, code, inbox, nodeAccess }).workflow,
      retire: new Retire(this, 'Retire', { cluster: cluster.name, code, inbox }).workflow,
    };
    const consolidate = new Consolidator(this, 'Consolidate', { cluster, code, bus, inbox, storage }).function;
    new Intake(this, 'Intake', { cluster: cluster.name, bus, inbox });
    new Resolver(this, 'Resolve', { cluster: cluster.name, code, bus, inbox, nodeAccess });
    new Scheduler(this, 'Schedule', { cluster, code, bus, queues, storage, workflows });
    new Alarms(this, 'Alarms', { cluster: cluster.name, queues, workflows, consolidate });

    const helmValues = {
      cluster: cluster.name,
      region: this.region,
      eventBusName: BUS_NAME,
      commandQueueUrl: commands.queueUrl,
      bucketName: bucket.bucketName,
      serviceAccount: { name: cluster.agentServiceAccount, roleArn: cluster.oidcProviderArn ? agent.role.roleArn : '' },
    };
    const outputs = {
      HelmValues: this.toJsonString(helmValues),
      ClusterName: cluster.name,
      EventBusName: BUS_NAME,
      CommandQueueUrl: commands.queueUrl,
      BucketName: bucket.bucketName,
      AgentRoleArn: agent.role.roleArn,
      InboxQueueUrl: inbox.queueUrl,
      DeadLetterQueueUrl: queues.deadLetters.queueUrl,
      RejectedQueueUrl: queues.rejected.queueUrl,
    };
    for (const [name, value] of Object.entries(outputs)) new CfnOutput(this, name, { value });
  }
}
