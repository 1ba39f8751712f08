import { SQS } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { scheduleFunction } from '../../../functions/schedule/handler.ts';
import { pack } from '../../../shared/protocol/batch.ts';
import { decodeCommand } from '../../../shared/protocol/commands.ts';
import { INBOX_GROUP } from '../../../shared/protocol/wiring.ts';
import { type ControlPlane, controlPlane } from '../../support/control-plane.ts';

const batch = { version: 1, epoch: 1, sequence: 1, listing: false, observedAtMs: 0, changes: pack([]) };
const FACTS = JSON.stringify({ type: 'Facts', batch });

async function send(plane: ControlPlane, MessageBody: string): Promise<void> {
  const QueueUrl = plane.setting('schedule', 'INBOX_QUEUE_URL');
  const sqs = new SQS(plane.clientConfigOf('resolve'));
  await plane.finish(sqs.sendMessage({ QueueUrl, MessageBody, MessageGroupId: INBOX_GROUP }));
}

function bodiesIn({ aws, setting }: ControlPlane, queue: string): string[] {
  return aws.sqs.queue(setting('schedule', queue)).bodies();
}

function acknowledgements(plane: ControlPlane): object[] {
  const commands = bodiesIn(plane, 'COMMAND_QUEUE_URL').map((body) => decodeCommand(body).command);
  return commands.filter(({ type }) => type === 'Acknowledge');
}

test('a message that cannot be parsed goes to its own queue, and the next one is served', async () => {
  const plane = controlPlane(scheduleFunction);
  for (const body of ['not JSON', FACTS]) await send(plane, body);
  await plane.clock.advance(2_000);
  expect(bodiesIn(plane, 'REJECTED_QUEUE_URL')).toEqual(['not JSON']);
  expect(acknowledgements(plane)).toMatchObject([{ epoch: 1, through: 1 }]);
});

test('a failed step is retried within seconds, and an outage rejects nothing', async () => {
  const plane = controlPlane(scheduleFunction);
  const mend = plane.refuse('dynamodb', 'Query', 'InternalServerError', 500);
  await send(plane, FACTS);
  await plane.clock.advance(12_000);
  expect(acknowledgements(plane)).toEqual([]);
  mend();
  await plane.clock.advance(17_000);
  expect(acknowledgements(plane)).toMatchObject([{ epoch: 1, through: 1 }]);
  expect(bodiesIn(plane, 'REJECTED_QUEUE_URL')).toEqual([]);
});
