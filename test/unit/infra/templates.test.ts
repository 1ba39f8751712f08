import { readFileSync } from 'node:fs';
import aslValidator from 'asl-validator';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Config } from '../../../infra/config.ts';
import { synthesise, synthesiseForLocal } from '../../../infra/templates.ts';
import { type Resource, resolveStack } from '../../../local/aws/cloudformation.ts';

interface Statement {
  readonly Action: string | string[];
  readonly Resource: string | string[];
  readonly Condition?: object;
}

const ACCOUNT = '000000000000';
const templates = synthesise(
  Config.parse({
    account: ACCOUNT,
    region: 'us-east-1',
    clusters: [
      { name: 'shop', nodeRoles: ['nodes/shop'], oidcProviderArn: `arn:aws:iam::${ACCOUNT}:oidc-provider/issuer/id/1` },
      { name: 'a_b', nodeRoles: ['batch'] },
      { name: 'a-b', nodeRoles: ['batch'] },
    ],
  }),
);

function resources(type: string, idPrefix = '', stack = 'Joinery-shop'): Resource['properties'][] {
  return resolveStack(stack, templates[stack] ?? { Resources: {} })
    .resources.filter((resource) => resource.type === `AWS::${type}` && resource.logicalId.startsWith(idPrefix))
    .map(({ properties }) => properties);
}

function statements(idPrefix = ''): Statement[] {
  return resources('IAM::Policy', idPrefix).flatMap(
    ({ PolicyDocument }) => (PolicyDocument as { Statement: Statement[] }).Statement,
  );
}

function granting(action: string): Statement[] {
  return statements().filter(({ Action }) => [Action].flat().includes(action));
}

test('each cluster has a stack of its own, tied to no other by exports or custom resources', () => {
  expect(Object.keys(templates).sort()).toEqual([
    'Joinery',
    'Joinery-a-b',
    expect.stringMatching(/^Joinery-a-b-\w+$/),
    'Joinery-shop',
  ]);
  expect(JSON.stringify(templates)).not.toMatch(/Fn::ImportValue|"Export"|Custom::|CustomResource/);
});

test('the log and the bucket outlive their stack', () => {
  const kept = Object.values(templates['Joinery-shop']?.Resources ?? {}).filter(
    (resource) => 'DeletionPolicy' in resource && resource.DeletionPolicy === 'RetainExceptOnCreate',
  );
  expect(kept.map(({ Type }) => Type)).toEqual(['AWS::DynamoDB::Table', 'AWS::S3::Bucket']);
});

test.each(['Launch', 'Retire'])('the %s workflow is valid, and uses nothing that is ignored locally', (id) => {
  const [definition] = resources('StepFunctions::StateMachine', id).map(({ DefinitionString }) =>
    String(DefinitionString),
  );
  expect(aslValidator(JSON.parse(definition ?? ''))).toMatchObject({ isValid: true, errors: [] });
  expect(definition).not.toMatch(/JSONata|\{%|"Assign"|"Arguments"|"Output"|Heartbeat/);
});

test("the agent's role is for one service account, and speaks only for its own cluster", () => {
  expect(resources('IAM::Role', 'Agent')).toMatchObject([
    {
      AssumeRolePolicyDocument: {
        Statement: [
          { Condition: { StringEquals: { 'issuer/id/1:sub': 'system:serviceaccount:joinery:joinery-agent' } } },
        ],
      },
    },
  ]);
  expect(statements('Agent')).toMatchObject([
    { Action: 'events:PutEvents', Condition: { StringEquals: { 'events:source': 'joinery.agent.shop' } } },
    { Action: ['sqs:ReceiveMessage', 'sqs:DeleteMessage'], Resource: expect.stringContaining('shop-QueuesCommands') },
    { Action: 's3:PutObject', Resource: expect.stringMatching(/\/user-data\/\*$/) },
  ]);
});

test('without an OIDC provider, the agent gets its role by Pod Identity, in that cluster only', () => {
  const arn = `arn:aws:eks:us-east-1:${ACCOUNT}:cluster/a-b`;
  expect(resources('EKS::PodIdentityAssociation', '', 'Joinery-a-b')).toMatchObject([{ ClusterName: 'a-b' }]);
  expect(resources('IAM::Role', 'Agent', 'Joinery-a-b')[0]?.AssumeRolePolicyDocument).toMatchObject({
    Statement: [
      {
        Action: ['sts:AssumeRole', 'sts:TagSession'],
        Condition: { StringEquals: { 'aws:RequestTag/eks-cluster-arn': arn } },
      },
    ],
  });
});

test('only the listed node roles can be passed, and only owned instances terminated', () => {
  expect(granting('iam:PassRole')).toMatchObject([{ Resource: `arn:aws:iam::${ACCOUNT}:role/nodes/shop` }]);
  expect(resources('IAM::InstanceProfile')).toMatchObject([{ Roles: ['shop'] }]);
  expect(granting('ec2:TerminateInstances')).toMatchObject(
    Array(2).fill({ Condition: { StringEquals: { 'aws:ResourceTag/joinery.dev/cluster': 'shop' } } }),
  );
  expect(granting('ec2:CreateTags')).toMatchObject([
    { Condition: { StringEquals: { 'ec2:CreateAction': expect.any(Array) } } },
  ]);
});

test('no action is a wildcard, and only those without a resource type are allowed on everything', () => {
  const actions = (list: Statement[]): string[] => list.flatMap(({ Action }) => Action);
  expect(actions(statements()).filter((action) => action.includes('*'))).toEqual([]);
  const unscoped = actions(statements().filter(({ Resource }) => [Resource].flat().includes('*')));
  expect(unscoped.filter((action) => !action.startsWith('ec2:Describe'))).toEqual([
    'states:SendTaskSuccess',
    'states:SendTaskFailure',
  ]);
});

test('the function that serves all clusters can only look instances up and announce interruptions', () => {
  const [policy] = resources('IAM::Policy', 'Interruptions', 'Joinery');
  expect(policy?.PolicyDocument).toMatchObject({
    Statement: [
      { Action: ['logs:CreateLogStream', 'logs:PutLogEvents'] },
      { Action: 'ec2:DescribeInstances' },
      { Action: 'events:PutEvents', Condition: { StringLike: { 'events:source': 'joinery.interruption.*' } } },
      { Resource: expect.stringContaining('InterruptionsWarnings') },
      { Resource: expect.stringContaining('InterruptionsChanges') },
    ],
  });
});

test('the inbox outwaits its function, but not for long, and no function is stopped as a loop', () => {
  expect(resources('SQS::Queue', 'QueuesInbox')).toMatchObject([{ FifoQueue: true, VisibilityTimeout: 70 }]);
  expect(resources('Lambda::Function', 'Schedule')).toMatchObject([{ Timeout: 60 }]);
  expect(resources('Lambda::Function').map(({ RecursiveLoop }) => RecursiveLoop)).toEqual(Array(5).fill('Allow'));
});

test('every alarm tells the topic, and silence raises one', () => {
  const alarms = resources('CloudWatch::Alarm');
  const [topic] = resources('SNS::Topic', '', 'Joinery');
  const action = `arn:aws:sns:us-east-1:${ACCOUNT}:${topic?.TopicName}`;
  expect(alarms.map(({ AlarmActions }) => AlarmActions)).toEqual(Array(9).fill([action]));
  expect(alarms.filter(({ TreatMissingData }) => TreatMissingData === 'breaching')).toMatchObject([
    { MetricName: 'AgentSilenceSeconds' },
  ]);
});

test("one output holds the chart's values", () => {
  const { outputs } = resolveStack('Joinery-shop', templates['Joinery-shop'] ?? { Resources: {} });
  const values = JSON.parse(outputs.HelmValues ?? '');
  expect(values).toEqual({
    cluster: 'shop',
    region: 'us-east-1',
    eventBusName: 'joinery',
    commandQueueUrl: outputs.CommandQueueUrl,
    bucketName: outputs.BucketName,
    serviceAccount: { name: 'joinery-agent', roleArn: outputs.AgentRoleArn },
  });
  const defaults = parse(readFileSync('agent/chart/values.yaml', 'utf8'));
  expect(Object.keys(defaults)).toEqual(expect.arrayContaining(Object.keys(values)));
});

test('only the local stack accepts any node role', () => {
  expect(JSON.stringify(synthesiseForLocal()['Joinery-local'])).toContain(':role/*');
  expect(JSON.stringify(templates)).not.toContain(':role/*');
});
