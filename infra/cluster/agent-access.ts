import { Stack } from 'aws-cdk-lib';
import { CfnPodIdentityAssociation } from 'aws-cdk-lib/aws-eks';
import type { IEventBus } from 'aws-cdk-lib/aws-events';
import { type IPrincipal, Role, ServicePrincipal, WebIdentityPrincipal } from 'aws-cdk-lib/aws-iam';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { agentSource } from '../../shared/protocol/batch.ts';
import { KEY_PREFIX } from '../../shared/protocol/wiring.ts';
import type { ClusterConfig } from '../config.ts';
import { allow } from '../policy.ts';

interface AgentAccessProps {
  readonly cluster: ClusterConfig;
  readonly bus: IEventBus;
  readonly commands: IQueue;
  readonly bucket: IBucket;
}

function serviceAccountPrincipal(providerArn: string, cluster: ClusterConfig): IPrincipal {
  const issuer = providerArn.slice(providerArn.indexOf('/') + 1);
  return new WebIdentityPrincipal(providerArn, {
    StringEquals: {
      [`${issuer}:aud`]: 'sts.amazonaws.com',
      [`${issuer}:sub`]: `system:serviceaccount:${cluster.agentNamespace}:${cluster.agentServiceAccount}`,
    },
  });
}

function podIdentityPrincipal(stack: Stack, cluster: ClusterConfig): IPrincipal {
  return new ServicePrincipal('pods.eks.amazonaws.com')
    .withConditions({
      StringEquals: {
        'aws:RequestTag/eks-cluster-arn': stack.formatArn({ service: 'eks', resource: `cluster/${cluster.name}` }),
        'aws:RequestTag/kubernetes-namespace': cluster.agentNamespace,
        'aws:RequestTag/kubernetes-service-account': cluster.agentServiceAccount,
      },
    })
    .withSessionTags();
}

/** The agent's role. It can speak only as its own cluster, and read only its own commands. */
export class AgentAccess extends Construct {
  readonly role: Role;

  constructor(scope: Construct, id: string, { cluster, bus, commands, bucket }: AgentAccessProps) {
    super(scope, id);
    const { oidcProviderArn } = cluster;
    this.role = new Role(this, 'Role', {
      assumedBy: oidcProviderArn
        ? serviceAccountPrincipal(oidcProviderArn, cluster)
        : podIdentityPrincipal(Stack.of(this), cluster),
    });
    const statements = [
      allow(['events:PutEvents'], [bus.eventBusArn], { StringEquals: { 'events:source': agentSource(cluster.name) } }),
      allow(['sqs:ReceiveMessage', 'sqs:DeleteMessage'], [commands.queueArn]),
      allow(['s3:PutObject'], [bucket.arnForObjects(`${KEY_PREFIX.userData}*`)]),
    ];
    for (const statement of statements) this.role.addToPolicy(statement);
    if (oidcProviderArn) return;
    new CfnPodIdentityAssociation(this, 'Association', {
      clusterName: cluster.name,
      namespace: cluster.agentNamespace,
      serviceAccount: cluster.agentServiceAccount,
      roleArn: this.role.roleArn,
    });
  }
}
