import { type Message, SQS } from '@aws-sdk/client-sqs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { arnOf, queueUrlOf } from '../../../local/aws/account.ts';
import { bodiesIn, queueResource, START_MS, type TestAccount, testAccount } from '../../support/embedded.ts';

const QueueUrl = queueUrlOf('q');
const FIFO = { FifoQueue: true, ContentBasedDeduplication: true };

function setUp(properties: object = {}): TestAccount & { client: SQS; receive(max?: number): Promise<Message[]> } {
  const account = testAccount({ Queue: queueResource('q', properties), Dead: queueResource('dead') });
  const client = new SQS(account.admin);
  const receive = async (MaxNumberOfMessages = 10): Promise<Message[]> =>
    (await client.receiveMessage({ QueueUrl, MaxNumberOfMessages })).Messages ?? [];
  return { ...account, client, receive };
}

const bodies = (messages: Message[]): unknown[] => messages.map(({ Body }) => Body);

test('a message comes back after its visibility timeout, until it is redriven', async () => {
  const account = setUp({ RedrivePolicy: { deadLetterTargetArn: arnOf('sqs', 'dead'), maxReceiveCount: 2 } });
  await account.client.sendMessage({ QueueUrl, MessageBody: 'é' });
  expect(bodies(await account.receive())).toEqual(['é']);
  await account.clock.advance(29_999);
  expect(await account.receive()).toEqual([]);
  await account.clock.advance(1);
  expect(bodies(await account.receive())).toEqual(['é']);
  await account.clock.advance(30_000);
  expect(await account.receive()).toEqual([]);
  expect(bodiesIn(account, 'dead')).toEqual(['é']);
});

test('a FIFO queue drops repeats for five minutes', async () => {
  const account = setUp(FIFO);
  const send = (): Promise<unknown> => account.client.sendMessage({ QueueUrl, MessageBody: 'a', MessageGroupId: 'g' });
  await send();
  await account.clock.advance(299_999);
  await send();
  expect(bodiesIn(account, 'q')).toEqual(['a']);
  await account.clock.advance(1);
  await send();
  expect(bodiesIn(account, 'q')).toEqual(['a', 'a']);
});

test('a message in flight holds back its own group only', async () => {
  const { client, receive } = setUp(FIFO);
  for (const MessageBody of ['a1', 'a2', 'b1'])
    await client.sendMessage({ QueueUrl, MessageBody, MessageGroupId: MessageBody[0] });
  const [first] = await receive(1);
  expect(bodies(await receive())).toEqual(['b1']);
  const Entries = [{ Id: '0', ReceiptHandle: first?.ReceiptHandle, VisibilityTimeout: 0 }];
  await client.changeMessageVisibilityBatch({ QueueUrl, Entries });
  expect(bodies(await receive())).toEqual(['a1', 'a2']);
});

test('a FIFO queue keeps the order of each group, whatever the batch sizes', async () => {
  const { client, receive } = setUp(FIFO);
  let counter = 0;
  const groups = fc.array(fc.constantFrom('a', 'b', 'c'), { maxLength: 15 });
  await fc.assert(
    fc.asyncProperty(groups, fc.integer({ min: 1, max: 10 }), async (names, size) => {
      const sent = names.map((name) => `${name}${counter++}`);
      for (const MessageBody of sent)
        await client.sendMessage({ QueueUrl, MessageBody, MessageGroupId: MessageBody[0] });
      const received: string[] = [];
      for (let batch = await receive(size); batch.length > 0; batch = await receive(size)) {
        received.push(...batch.map(({ Body = '' }) => Body));
        const Entries = batch.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
        await client.deleteMessageBatch({ QueueUrl, Entries });
      }
      const byGroup = (a: string, b: string): number => a.charCodeAt(0) - b.charCodeAt(0);
      expect(received.sort(byGroup)).toEqual(sent.sort(byGroup));
    }),
    { seed: 1, numRuns: 20 },
  );
});

test('a long poll ends with the first message, at its limit, or on abort', async () => {
  const account = setUp();
  const poll = async (abortSignal?: AbortSignal): Promise<unknown[]> => {
    const { Messages = [] } = await account.client.receiveMessage({ QueueUrl, WaitTimeSeconds: 20 }, { abortSignal });
    return [Date.now() - START_MS, ...bodies(Messages)];
  };
  const polls = [poll(), poll()];
  setTimeout(() => account.client.sendMessage({ QueueUrl, MessageBody: 'a' }), 5000);
  await account.clock.advance(20_000);
  expect(await Promise.all(polls)).toEqual([[5000, 'a'], [20_000]]);

  const controller = new AbortController();
  const aborted = poll(controller.signal);
  await account.clock.advance(1000);
  controller.abort();
  await expect(aborted).rejects.toMatchObject({ name: 'AbortError' });
});

test('limits are enforced, and a batch fails entry by entry', async () => {
  const { client } = setUp({ FifoQueue: true });
  const good = { Id: 'good', MessageBody: 'a', MessageGroupId: 'g', MessageDeduplicationId: 'd' };
  const { Successful, Failed } = await client.sendMessageBatch({
    QueueUrl,
    Entries: [good, { ...good, Id: 'bad', MessageDeduplicationId: undefined }],
  });
  expect([Successful, Failed]).toMatchObject([[{ Id: 'good' }], [{ Id: 'bad', Code: 'InvalidParameterValue' }]]);
  const eleven = Array.from({ length: 11 }, (_, index) => ({ ...good, Id: String(index) }));
  await expect(client.sendMessageBatch({ QueueUrl, Entries: eleven })).rejects.toMatchObject({
    name: 'TooManyEntriesInBatchRequest',
  });
  await expect(client.sendMessage({ QueueUrl, ...good, MessageBody: 'x'.repeat(2 ** 20 + 1) })).rejects.toThrow(
    'shorter',
  );
});

test('messages expire with the retention period', async () => {
  const account = setUp({ MessageRetentionPeriod: 60 });
  await account.client.sendMessage({ QueueUrl, MessageBody: 'a' });
  await account.clock.advance(60_000);
  expect(await account.receive()).toEqual([]);
});

test('faults repeat, reorder and lose messages, even on a FIFO queue', async () => {
  const account = setUp(FIFO);
  account.sqs.queue(QueueUrl).channel = 'inbox';
  Object.assign(account.world.faults, { repeatAndReorder: true, lose: (_: string, body: string) => body === 'c' });
  for (const MessageBody of 'abcde') await account.client.sendMessage({ QueueUrl, MessageBody, MessageGroupId: 'g' });
  await account.clock.advance(2000);
  expect(bodiesIn(account, 'q').toSorted().join('')).toBe('aabbddee');
  expect(bodiesIn(account, 'q').join('')).not.toBe('aabbddee');
});
