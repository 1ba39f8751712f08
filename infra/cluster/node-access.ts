import { Stack } from 'aws-cdk-lib';
import { CfnInstanceProfile, type PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { contentHash } from '../../shared/model/hash.ts';
import { ANY_ROLE, KEY_PREFIX } from '../../shared/protocol/wiring.ts';
import { type ClusterConfig, roleName } from '../config.ts';
import { allow } from '../policy.ts';

interface NodeAccessProps {
  readonly cluster: ClusterConfig;
  readonly bucket: IBucket;
  readonly acceptAnyRole: boolean;
}

/** What a node class may name, and the settings and rights with which `resolve` and `launch` look it up. */
export class NodeAccess extends Construct {
  readonly environment: Record<string, string>;
  readonly lookups: PolicyStatement[];
  readonly passRole: PolicyStatement;

  constructor(scope: Construct, id: string, { cluster, bucket, acceptAnyRole }: NodeAccessProps) {
    super(scope, id);
    const stack = Stack.of(this);
    const profiles = cluster.nodeRoles.map((path) => {
      const role = roleName(path);
      return [acceptAnyRole ? ANY_ROLE : role, this.addProfile(cluster.name, role)];
    });
    this.environment = {
      CLUSTER: cluster.name,
      BUCKET: bucket.bucketName,
      NODE_PROFILES: stack.toJsonString(Object.fromEntries(profiles)),
    };
    const parameters = [
      stack.formatArn({ service: 'ssm', account: '', resource: 'parameter/aws/service/*' }),
      ...cluster.amiParameters.map((name) =>
        stack.formatArn({ service: 'ssm', resource: `parameter/${name.replace(/^\//, '')}` }),
      ),
    ];
    this.lookups = [
      allow(['ec2:DescribeImages', 'ec2:DescribeSecurityGroups'], ['*']),
      allow(['eks:DescribeCluster'], [stack.formatArn({ service: 'eks', resource: `cluster/${cluster.name}` })]),
      allow(['ssm:GetParameter'], parameters),
      allow(['s3:GetObject'], [bucket.arnForObjects(`${KEY_PREFIX.userData}*`)]),
      allow(['s3:ListBucket'], [bucket.bucketArn]),
    ];
    this.passRole = allow(
      ['iam:PassRole'],
      (acceptAnyRole ? [ANY_ROLE] : cluster.nodeRoles).map((path) =>
        stack.formatArn({ service: 'iam', region: '', resource: `role/${path}` }),
      ),
      { StringEquals: { 'iam:PassedToService': ['ec2.amazonaws.com', 'ec2.amazonaws.com.cn'] } },
    );
  }

  /** Profiles are made now, so that no function needs the right to change IAM, or waits for it to settle. */
  private addProfile(cluster: string, role: string): string {
    const key = contentHash([cluster, role]);
    return new CfnInstanceProfile(this, `Profile${key}`, {
      instanceProfileName: `joinery-${Stack.of(this).region}-${key}`,
      roles: [role],
    }).ref;
  }
}
