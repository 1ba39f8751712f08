import type { Stack } from 'aws-cdk-lib';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { TAG } from '../../shared/model/names.ts';
import { allow } from '../policy.ts';

/** An instant fleet is authorised as both calls. */
const LAUNCH = ['ec2:CreateFleet', 'ec2:RunInstances'];
const CREATED = ['fleet', 'instance', 'volume', 'network-interface'];

function arns(stack: Stack, kinds: readonly string[], account = stack.account): string[] {
  return kinds.map((kind) => stack.formatArn({ service: 'ec2', account, resource: `${kind}/*` }));
}

function ownedBy(cluster: string): Record<string, unknown> {
  return { StringEquals: { [`aws:ResourceTag/${TAG.cluster}`]: cluster } };
}

/** All that is created must carry the cluster's tag, and nothing that already exists can be given it. */
export function launchStatements(stack: Stack, cluster: string): PolicyStatement[] {
  const tagged = { [`aws:RequestTag/${TAG.cluster}`]: cluster };
  const spotRole = 'role/aws-service-role/spot.amazonaws.com/AWSServiceRoleForEC2Spot';
  return [
    allow(LAUNCH, [
      ...arns(stack, ['image', 'snapshot'], ''),
      // A shared VPC's subnets belong to another account.
      ...arns(stack, ['subnet', 'security-group', 'capacity-reservation', 'spot-instances-request'], '*'),
    ]),
    allow(LAUNCH, arns(stack, ['launch-template']), ownedBy(cluster)),
    allow(LAUNCH, arns(stack, CREATED), { StringEquals: tagged }),
    allow(['ec2:CreateLaunchTemplate'], arns(stack, ['launch-template']), { StringEquals: tagged }),
    allow(['ec2:CreateTags'], arns(stack, [...CREATED, 'launch-template', 'spot-instances-request']), {
      StringEquals: { ...tagged, 'ec2:CreateAction': ['CreateFleet', 'RunInstances', 'CreateLaunchTemplate'] },
    }),
    allow(['ec2:DescribeInstances', 'ec2:DescribeLaunchTemplates'], ['*']),
    // EC2 makes this role, as the caller, at an account's first spot launch.
    allow(['iam:CreateServiceLinkedRole'], [stack.formatArn({ service: 'iam', region: '', resource: spotRole })], {
      StringEquals: { 'iam:AWSServiceName': 'spot.amazonaws.com' },
    }),
  ];
}

export function terminateStatement(stack: Stack, cluster: string): PolicyStatement {
  return allow(['ec2:TerminateInstances'], arns(stack, ['instance']), ownedBy(cluster));
}
