import type { SQSRecord } from 'aws-lambda';
import { expect, test } from 'vitest';
import { consumeBatch } from '../../../functions/schedule/inbox.ts';
import { measurePublisher } from '../../../functions/schedule/measures.ts';
import { pack } from '../../../shared/protocol/batch.ts';
import type { InboxMessage } from '../../../shared/protocol/inbox.ts';
import { metricDimensions } from '../../../shared/protocol/wiring.ts';

const TICK = '{"type":"Tick","at":"2027-01-01T00:00:00Z"}';
const MISSED = '{"type":"DeadlineMissed","launchId":"a","stage":"opened"}';

function facts(changes: object = {}): string {
  const batch = { version: 1, epoch: 1, sequence: 1, listing: false, observedAtMs: 0, changes: pack([]) };
  return JSON.stringify({ type: 'Facts', eventId: 'e', batch: { ...batch, ...changes } });
}

interface Seen {
  steps: string[][];
  rejected: string[];
  retryAfter: number[];
  errors: string[];
  threw: boolean;
}

async function deliver(bodies: string[], delivery = 1, fails = (_: InboxMessage): boolean => false): Promise<Seen> {
  const seen: Seen = { steps: [], rejected: [], retryAfter: [], errors: [], threw: false };
  const attributes = { ApproximateReceiveCount: String(delivery) };
  await consumeBatch(
    {
      async step(messages) {
        if (messages.some(fails)) throw new Error('The step failed');
        seen.steps.push(messages.map(({ type }) => type));
      },
      reject: async ({ body }) => void seen.rejected.push(body),
      redeliverAfter: async (_records, seconds) => void seen.retryAfter.push(seconds),
      logger: { warn: () => {}, error: (...line) => void seen.errors.push(JSON.stringify(line)) },
    },
    bodies.map((body) => ({ body, attributes }) as SQSRecord),
  ).catch(() => {
    seen.threw = true;
  });
  return seen;
}

test('messages that cannot be parsed are set aside, and the rest make one step', async () => {
  const broken = [
    'not JSON',
    'null',
    '{"type":"Unknown"}',
    facts({ changes: 'not gzip' }),
    facts({ changes: pack(1) }),
  ];
  expect(await deliver([TICK, ...broken, facts()])).toMatchObject({
    steps: [['Tick', 'Facts']],
    rejected: broken,
    threw: false,
  });
});

test('an unknown protocol version is named in an error', async () => {
  const { errors, steps } = await deliver([facts({ version: 2 })]);
  expect(errors).toEqual([expect.stringContaining('The agent speaks protocol version 2')]);
  expect(steps).toEqual([]);
});

test.each([
  [1, 1],
  [3, 4],
  [9, 30],
])('in an outage, delivery %i comes back after %i s and nothing is rejected', async (delivery, seconds) => {
  expect(await deliver([facts(), MISSED], delivery, () => true)).toMatchObject({
    rejected: [],
    retryAfter: [seconds],
    threw: true,
  });
});

test('a message that always fails is rejected, and its neighbours are not', async () => {
  const { rejected, steps, threw } = await deliver([facts(), MISSED, facts()], 4, (m) => m.type === 'DeadlineMissed');
  expect({ rejected, threw }).toEqual({ rejected: [MISSED], threw: false });
  expect(steps).toEqual([['Facts'], ['Tick'], ['Facts']]);
});

test('a message that fails once by itself is not taken for poison', async () => {
  let failures = 1;
  expect(await deliver([MISSED], 4, () => failures-- > 0)).toMatchObject({
    steps: [['Tick'], ['DeadlineMissed']],
    rejected: [],
  });
});

test('each line of measures stands alone, with the dimensions that the alarms name', () => {
  const lines: string[] = [];
  const publish = measurePublisher('shop', { clientConfig: {}, writeLog: (line) => lines.push(line) });
  publish({ QuarantinedPods: 3 });
  publish({ QuarantinedPods: 0 });
  const dimensions = metricDimensions('shop');
  expect(JSON.parse(lines[1] ?? '')).toMatchObject({
    ...dimensions,
    QuarantinedPods: 0,
    _aws: { CloudWatchMetrics: [{ Namespace: 'Joinery', Dimensions: [Object.keys(dimensions)] }] },
  });
});
