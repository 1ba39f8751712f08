import { SQS } from '@aws-sdk/client-sqs';
import type { SQSEvent } from 'aws-lambda';
import { expect, test } from 'vitest';
import { arnOf, iamArnOf, queueUrlOf } from '../../../local/aws/account.ts';
import type { ColdStart } from '../../../local/aws/lambda.ts';
import {
  ADMIN_ROLE,
  bodiesIn,
  functionResource,
  queueResource,
  START_MS,
  type TestAccount,
  testAccount,
} from '../../support/embedded.ts';

function setUp(work: ColdStart, mapping: object = {}, properties: object = {}): TestAccount {
  const Properties = { EventSourceArn: arnOf('sqs', 'in'), FunctionName: 'work', ...mapping };
  const resources = {
    In: queueResource('in', { FifoQueue: true, ContentBasedDeduplication: true }),
    Out: queueResource('out'),
    Work: functionResource('work', properties),
    Mapping: { Type: 'AWS::Lambda::EventSourceMapping', Properties },
  };
  return testAccount(resources, { functions: { work } });
}

async function send({ admin }: TestAccount, bodies: Iterable<string>): Promise<void> {
  const client = new SQS(admin);
  for (const MessageBody of bodies)
    await client.sendMessage({ QueueUrl: queueUrlOf('in'), MessageBody, MessageGroupId: 'g' });
}

const textOf = ({ Records }: SQSEvent): string => Records.map(({ body }) => body).join('');
const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

test('a group is served ten messages at a time, one batch after another, by one warm instance', async () => {
  const seen: unknown[] = [];
  const account = setUp(() => {
    seen.push('cold');
    return async (event: SQSEvent) => {
      seen.push([Date.now() - START_MS, textOf(event)]);
      await sleep(1000);
    };
  });
  await send(account, 'abcdefghijkl');
  await account.clock.advance(60_000);
  expect(seen).toEqual(['cold', [0, 'abcdefghij'], [1000, 'kl']]);
  expect(bodiesIn(account, 'in')).toEqual([]);
});

test('only the reported failures come back', async () => {
  const seen: string[] = [];
  const handler = async (event: SQSEvent): Promise<object> => {
    seen.push(textOf(event));
    return { batchItemFailures: event.Records.slice(2).map(({ messageId }) => ({ itemIdentifier: messageId })) };
  };
  const account = setUp(() => handler, { FunctionResponseTypes: ['ReportBatchItemFailures'] });
  await send(account, 'abc');
  await account.clock.advance(120_000);
  expect(seen).toEqual(['abc', 'c']);
});

/** Forwards two messages, and tries to report whatever stops it. */
const forward: ColdStart = (_env, { clientConfig }) => {
  const client = new SQS(clientConfig);
  const say = (MessageBody: string): Promise<unknown> =>
    client.sendMessage({ QueueUrl: queueUrlOf('out'), MessageBody });
  let invocations = 0;
  return async () => {
    invocations++;
    await say(`first ${invocations}`).then(
      () => say(`second ${invocations}`),
      () => say('caught'),
    );
  };
};

test.each([
  ['before', ['first 1', 'second 1']],
  ['after', ['first 1', 'first 1', 'second 1']],
] as const)('a function killed %s a call does nothing more, and starts cold', async (moment, expected) => {
  const account = setUp(forward);
  const moments = [moment];
  account.world.faults.kill = () => moments.pop();
  await send(account, 'a');
  await account.clock.advance(60_000);
  expect(bodiesIn(account, 'out')).toEqual(expected);
  expect(account.lambda.errors).toMatchObject([{ function: 'work', error: { name: 'Runtime.ExitError' } }]);
});

test('a function that times out has no later effect', async () => {
  const account = setUp(
    (env, runtime) => (event, context) => sleep(4000).then(() => forward(env, runtime)(event, context)),
  );
  await send(account, 'a');
  await account.clock.advance(10_000);
  expect(account.lambda.errors).toMatchObject([{ atMs: START_MS + 3000, error: { name: 'Sandbox.Timedout' } }]);
  expect([bodiesIn(account, 'in'), bodiesIn(account, 'out')]).toEqual([['a'], []]);
});

test('a failed asynchronous invocation is tried twice more', async () => {
  const account = setUp(() => () => Promise.reject(new Error('no')));
  account.lambda.invokeLater({ name: 'admin', principal: ADMIN_ROLE }, 'work', '{}');
  await account.clock.advance(3_600_000);
  expect(account.lambda.errors.map(({ atMs }) => atMs - START_MS)).toEqual([0, 60_000, 180_000]);
});

test("a mapping is refused when the function's role may not read the queue", () => {
  expect(() => setUp(forward, {}, { Role: iamArnOf('role/nobody') })).toThrow('sqs:ReceiveMessage');
});
