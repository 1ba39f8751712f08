import { randomUUID } from 'node:crypto';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { EC2 } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { IAM } from '@aws-sdk/client-iam';
import { S3 } from '@aws-sdk/client-s3';
import { SFN } from '@aws-sdk/client-sfn';
import { SQS } from '@aws-sdk/client-sqs';
import { LOG_KEY } from '../../shared/protocol/wiring.ts';
import type { AdapterSettings } from './aws-adapters.ts';

const ROLE = 'arn:aws:iam::123456789012:role/test';

/** Stand-ins for a cluster stack's table, bucket, queues, bus and workflow, under a name that no other test has. */
export async function createStack(config: object): Promise<AdapterSettings> {
  const name = `test-${randomUUID()}`;
  await new DynamoDB(config).createTable({
    TableName: name,
    BillingMode: 'PAY_PER_REQUEST',
    KeySchema: [
      { AttributeName: LOG_KEY.partition, KeyType: 'HASH' },
      { AttributeName: LOG_KEY.sort, KeyType: 'RANGE' },
    ],
    AttributeDefinitions: [
      { AttributeName: LOG_KEY.partition, AttributeType: 'S' },
      { AttributeName: LOG_KEY.sort, AttributeType: 'N' },
    ],
  });
  await new S3(config).createBucket({ Bucket: name });
  await new EventBridge(config).createEventBus({ Name: name });
  const sqs = new SQS(config);
  const commands = await sqs.createQueue({ QueueName: name });
  const letters = await sqs.createQueue({ QueueName: `${name}.fifo`, Attributes: { FifoQueue: 'true' } });
  const definition = JSON.stringify({ StartAt: 'Done', States: { Done: { Type: 'Succeed' } } });
  const workflow = await new SFN(config).createStateMachine({ name, roleArn: ROLE, definition });
  return {
    cluster: name,
    tableName: name,
    bucketName: name,
    eventBusName: name,
    commandQueueUrl: commands.QueueUrl ?? '',
    deadLetterQueueUrl: letters.QueueUrl ?? '',
    retireWorkflowArn: workflow.stateMachineArn ?? '',
    launchWorkflowArn: workflow.stateMachineArn ?? '',
  };
}

/** A VPC with a subnet and a security group, both tagged `cluster=<name>`; an EKS cluster; an instance profile. */
export async function createSurroundings(config: object, name: string): Promise<{ subnetId: string; groupId: string }> {
  const ec2 = new EC2(config);
  const VpcId = (await ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc?.VpcId;
  const { Subnet } = await ec2.createSubnet({ VpcId, CidrBlock: '10.0.0.0/24', AvailabilityZone: 'us-east-1a' });
  const { GroupId: groupId = '' } = await ec2.createSecurityGroup({ VpcId, GroupName: name, Description: name });
  const subnetId = Subnet?.SubnetId ?? '';
  await ec2.createTags({ Resources: [subnetId, groupId], Tags: [{ Key: 'cluster', Value: name }] });
  await new EKS(config).createCluster({
    name,
    version: '1.35',
    roleArn: ROLE,
    resourcesVpcConfig: { subnetIds: [subnetId] },
  });
  await new IAM(config).createInstanceProfile({ InstanceProfileName: name });
  return { subnetId, groupId };
}
