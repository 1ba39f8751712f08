import { SFN } from '@aws-sdk/client-sfn';
import { expect, test } from 'vitest';
import { iamArnOf, queueUrlOf } from '../../../local/aws/account.ts';
import { stateMachineArnOf } from '../../../local/aws/step-functions.ts';
import {
  ADMIN_ROLE,
  bodiesIn,
  functionResource,
  queueResource,
  type TestAccount,
  testAccount,
} from '../../support/embedded.ts';

const stateMachineArn = stateMachineArnOf('flow');

function waitState(fields: object = { End: true }): object {
  const MessageBody = { 'token.$': '$$.Task.Token', 'input.$': '$' };
  const Resource = 'arn:aws:states:::sqs:sendMessage.waitForTaskToken';
  return { Type: 'Task', Resource, Parameters: { QueueUrl: queueUrlOf('q'), MessageBody }, ...fields };
}

interface Flow extends TestAccount {
  readonly client: SFN;
  sent(): { token: string; input: unknown }[];
  statuses(): string[];
}

function setUp(States: object, RoleArn = ADMIN_ROLE): Flow {
  const DefinitionString = JSON.stringify({ StartAt: Object.keys(States)[0], States });
  const Flow = {
    Type: 'AWS::StepFunctions::StateMachine',
    Properties: { StateMachineName: 'flow', DefinitionString, RoleArn },
  };
  const double = async ({ n }: { n: number }): Promise<number> => {
    if (n < 0) throw new RangeError('negative');
    return 2 * n;
  };
  const resources = { Flow, Queue: queueResource('q'), Double: functionResource('double') };
  const account = testAccount(resources, { functions: { double: () => double } });
  return {
    ...account,
    client: new SFN(account.admin),
    sent: () => bodiesIn(account, 'q').map((body) => JSON.parse(body)),
    statuses: () => [...account.stepFunctions.executions.values()].map(({ status }) => status),
  };
}

test('each wait has a token of its own, which works once and has no default timeout', async () => {
  const { client, clock, sent, statuses } = setUp({ First: waitState({ Next: 'Second' }), Second: waitState() });
  await client.startExecution({ stateMachineArn });
  await clock.advance(3_600_000);
  const first = { taskToken: sent()[0]?.token, output: '{"answer":1}' };
  await client.sendTaskSuccess(first);
  await clock.advance(0);
  await expect(client.sendTaskSuccess(first)).rejects.toMatchObject({ name: 'TaskTimedOut' });
  await expect(client.sendTaskSuccess({ ...first, taskToken: 'x' })).rejects.toMatchObject({ name: 'InvalidToken' });
  expect([sent()[1]?.input, statuses()]).toEqual([{ answer: 1 }, ['RUNNING']]);
  await client.sendTaskSuccess({ taskToken: sent()[1]?.token, output: '{}' });
  await clock.advance(0);
  expect(statuses()).toEqual(['SUCCEEDED']);
});

test('a name may be repeated only with the same input, while it runs', async () => {
  const { client, clock, sent, statuses } = setUp({ Wait: waitState({ End: true, TimeoutSeconds: 10 }) });
  const request = { stateMachineArn, name: 'one', input: '{}' };
  const exists = { name: 'ExecutionAlreadyExists' };
  await client.startExecution(request);
  await client.startExecution(request);
  await expect(client.startExecution({ ...request, input: '[]' })).rejects.toMatchObject(exists);
  await expect(client.startExecution({ ...request, name: 'a/b' })).rejects.toMatchObject({ name: 'InvalidName' });
  await clock.advance(10_000);
  expect(statuses()).toEqual(['FAILED']);
  await expect(client.startExecution(request)).rejects.toMatchObject(exists);
  await expect(client.sendTaskSuccess({ taskToken: sent()[0]?.token, output: '{}' })).rejects.toMatchObject({
    name: 'TaskTimedOut',
  });
});

test("a function's result or error reaches the next state", async () => {
  const Invoke = {
    Type: 'Task',
    Resource: 'arn:aws:states:::lambda:invoke',
    Parameters: { FunctionName: 'double', 'Payload.$': '$' },
    Catch: [{ ErrorEquals: ['RangeError'], Next: 'Wait' }],
    Next: 'Wait',
  };
  const { client, clock, sent } = setUp({ Invoke, Wait: waitState() });
  for (const n of [2, -1]) {
    await client.startExecution({ stateMachineArn, input: JSON.stringify({ n }) });
    await clock.advance(0);
  }
  expect(sent()).toMatchObject([{ input: { Payload: 4 } }, { input: { Error: 'RangeError' } }]);
});

test("a task fails when the state machine's role does not allow it", async () => {
  const { client, clock, sent, stepFunctions } = setUp({ Wait: waitState() }, iamArnOf('role/nobody'));
  await client.startExecution({ stateMachineArn });
  await clock.advance(0);
  expect(sent()).toEqual([]);
  expect([...stepFunctions.executions.values()]).toMatchObject([
    { status: 'FAILED', error: expect.stringContaining('sqs:SendMessage') },
  ]);
});

test.each([
  { HeartbeatSeconds: 5 },
  { Assign: {} },
  { QueryLanguage: 'JSONata' },
  { Resource: 'arn:aws:states:::sns:publish' },
])('a state with %j is refused', (fields) => {
  expect(() => setUp({ Wait: waitState(fields) })).toThrow('does not model');
});
