import { expect, test } from 'vitest';
import { type Context, Iam, type Statement } from '../../../local/aws/iam.ts';

const caller = { name: 'test', principal: 'role' };
const ALLOW: Statement = { Effect: 'Allow', Action: 'sqs:Send*', Resource: 'arn:queue.?' };

function withPolicy(...Statement: Statement[]): Iam {
  const iam = new Iam();
  iam.attachToRole('role', { Statement });
  return iam;
}

test('a call needs the role, the action and the resource', () => {
  const iam = withPolicy(ALLOW);
  expect(iam.allows(caller, 'sqs:sendmessage', 'arn:queue.a')).toBe(true);
  expect(iam.allows(caller, 'sqs:DeleteMessage', 'arn:queue.a')).toBe(false);
  expect(iam.allows(caller, 'sqs:SendMessage', 'arn:queue-a')).toBe(false);
  expect(iam.allows({ ...caller, principal: 'other' }, 'sqs:SendMessage', 'arn:queue.a')).toBe(false);
});

test("a resource's Deny beats the role's Allow", () => {
  const iam = withPolicy(ALLOW);
  iam.attachToResource({ Statement: [{ ...ALLOW, Effect: 'Deny', Principal: { AWS: '*' } }] });
  expect(iam.allows(caller, 'sqs:SendMessage', 'arn:queue.a')).toBe(false);
});

test.each<[string, string | string[], Context['key'], boolean]>([
  ['StringEquals', ['a', 'b'], 'b', true],
  ['StringEquals', 'a', undefined, false],
  ['StringEqualsIfExists', 'a', undefined, true],
  ['StringNotEquals', ['a', 'b'], 'b', false],
  ['StringNotEquals', 'a', undefined, true],
  ['StringLike', 'a*', 'ab', true],
  ['ForAllValues:StringEquals', ['a', 'b'], ['a', 'c'], false],
  ['ForAllValues:StringEquals', 'a', undefined, true],
  ['ForAnyValue:StringEquals', ['a', 'b'], ['a', 'c'], true],
  ['Null', 'false', undefined, false],
])('%s %j of %j is %s', (operator, wanted, key, expected) => {
  const iam = withPolicy({ ...ALLOW, Condition: { [operator]: { KEY: wanted } } });
  expect(iam.allows(caller, 'sqs:SendMessage', 'arn:queue.a', { key })).toBe(expected);
});

test.each([{ NotAction: 's3:*' }, { Condition: { IpAddress: { 'aws:SourceIp': '10.0.0.0/8' } } }])(
  '%j is refused',
  (fields) => {
    expect(() => withPolicy({ ...ALLOW, ...fields })).toThrow('does not model');
  },
);
