import { EventBridge } from '@aws-sdk/client-eventbridge';
import { expect, test } from 'vitest';
import { arnOf } from '../../../local/aws/account.ts';
import type { Template } from '../../../local/aws/cloudformation.ts';
import { compilePattern, transform } from '../../../local/aws/event-pattern.ts';
import { bodiesIn, queueResource, testAccount } from '../../support/embedded.ts';

const entry = { EventBusName: 'bus', Source: 'mine', DetailType: 'Facts', Detail: '{"n":1}' };

function resources(rule: object, allowedRule = 'Rule'): Template['Resources'] {
  const Arn = arnOf('sqs', 'q');
  const InputTransformer = { InputPathsMap: { detail: '$.detail' }, InputTemplate: '{"got":<detail>}' };
  const statement = {
    Effect: 'Allow',
    Action: 'sqs:SendMessage',
    Resource: Arn,
    Principal: { Service: 'events.amazonaws.com' },
    Condition: { ArnEquals: { 'aws:SourceArn': { 'Fn::GetAtt': [allowedRule, 'Arn'] } } },
  };
  return {
    Queue: queueResource('q'),
    Policy: { Type: 'AWS::SQS::QueuePolicy', Properties: { PolicyDocument: { Statement: [statement] } } },
    Rule: { Type: 'AWS::Events::Rule', Properties: { ...rule, Targets: [{ Arn, InputTransformer }] } },
    Other: { Type: 'AWS::Events::Rule' },
  };
}

const onBus = { EventBusName: 'bus', EventPattern: { source: ['mine'] } };

test('a rule delivers the matching events of its own bus, transformed', async () => {
  const account = testAccount(resources(onBus));
  const Entries = [
    entry,
    { ...entry, Source: 'other' },
    { ...entry, EventBusName: 'missing' },
    { ...entry, Detail: '{' },
  ];
  const result = await new EventBridge(account.admin).putEvents({ Entries });
  expect(result.FailedEntryCount).toBe(1);
  expect(result.Entries?.map(({ ErrorCode }) => ErrorCode)).toEqual([
    undefined,
    undefined,
    undefined,
    'MalformedDetail',
  ]);
  expect(bodiesIn(account, 'q')).toEqual(['{"got":{"n":1}}']);
});

test("a rule that the queue's policy does not name delivers nothing, and the sender is not told", async () => {
  const account = testAccount(resources(onBus, 'Other'));
  expect(await new EventBridge(account.admin).putEvents({ Entries: [entry] })).toMatchObject({ FailedEntryCount: 0 });
  expect(bodiesIn(account, 'q')).toEqual([]);
  expect(account.world.failedDeliveries).toEqual([expect.stringContaining('sqs:SendMessage')]);
});

test('a request holds at most ten entries and under 1 MB', async () => {
  const client = new EventBridge(testAccount({}).admin);
  const large = { ...entry, Detail: JSON.stringify({ text: 'x'.repeat(2 ** 19) }) };
  for (const Entries of [Array(11).fill(entry), [large, large]]) {
    await expect(client.putEvents({ Entries })).rejects.toMatchObject({ name: 'ValidationException' });
  }
});

test('a rate schedule fires once a period', async () => {
  const account = testAccount(resources({ ScheduleExpression: 'rate(2 minutes)' }));
  await account.clock.advance(7 * 60_000);
  expect(bodiesIn(account, 'q')).toHaveLength(3);
});

test('patterns match nested fields, prefixes, absence and lists', () => {
  const matches = compilePattern({ detail: { id: [{ prefix: 'i-' }], gone: [{ exists: false }] }, resources: ['b'] });
  expect(matches({ detail: { id: 'i-1' }, resources: ['a', 'b'] })).toBe(true);
  expect(matches({ detail: { id: 'i-1', gone: true }, resources: ['b'] })).toBe(false);
  expect(matches({ detail: { id: 'x' }, resources: ['b'] })).toBe(false);
  expect(() => compilePattern({ size: [{ numeric: ['>', 1] }] })).toThrow('does not model');
});

test("a transformer quotes a string only outside quotes, and leaves the event's own text alone", () => {
  const transformer = { InputPathsMap: { id: '$.id' }, InputTemplate: '{"a":<id>,"b":"is <id>"}' };
  expect(transform(transformer, { id: '<id>$&' })).toBe('{"a":"<id>$&","b":"is <id>$&"}');
});
