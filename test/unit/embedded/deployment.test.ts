import { SQS } from '@aws-sdk/client-sqs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { queueUrlOf } from '../../../local/aws/account.ts';
import { bodiesIn, queueResource, testAccount } from '../../support/embedded.ts';

const QueueUrl = queueUrlOf('q');

test.each([
  ['the resource type AWS::Kinesis::Stream', { Type: 'AWS::Kinesis::Stream' }],
  ['KmsMasterKeyId in Odd', queueResource('q', { KmsMasterKeyId: 'key' })],
  ['the intrinsic Fn::Sub', queueResource('q', { DelaySeconds: { 'Fn::Sub': '1' } })],
  ['the reference to Absent', queueResource('q', { DelaySeconds: { Ref: 'Absent' } })],
])('a template with %s is refused', (what, Odd) => {
  expect(() => testAccount({ Odd })).toThrow(`embedded AWS does not model ${what}`);
});

test('an operation that is not modelled fails the run, even if its caller catches the error', async () => {
  const { admin, stop } = testAccount({ Queue: queueResource('q') });
  await expect(new SQS(admin).purgeQueue({ QueueUrl })).rejects.toThrow('does not model the sqs operation PurgeQueue');
  expect(stop).toThrow('PurgeQueue');
});

test("the user's own AWS settings have no effect", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const settings = [
    'PROFILE',
    'REGION',
    'MAX_ATTEMPTS',
    'RETRY_MODE',
    'DEFAULTS_MODE',
    'ENDPOINT_URL',
    'AUTH_SCHEME_PREFERENCE',
  ];
  for (const name of settings) vi.stubEnv(`AWS_${name}`, 'not valid');
  vi.stubEnv('AWS_USE_FIPS_ENDPOINT', 'true');
  const account = testAccount({ Queue: queueResource('q') });
  await new SQS(account.admin).sendMessage({ QueueUrl, MessageBody: 'a' });
  expect(bodiesIn(account, 'q')).toEqual(['a']);
});
