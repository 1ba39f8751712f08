import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { putEvents } from '../../../functions/aws/events.ts';
import { chunksOf } from '../../../functions/aws/pages.ts';
import { noticesIn } from '../../../functions/interruption/notices.ts';
import { AWS_EVENT } from '../../../shared/protocol/aws-events.ts';
import type { InboxMessage } from '../../../shared/protocol/inbox.ts';
import { InterruptionKind } from '../../../shared/protocol/retire.ts';
import { INTERRUPTION_DETAIL_TYPE, interruptionSource } from '../../../shared/protocol/wiring.ts';
import { type ControlPlane, controlPlane } from '../../support/control-plane.ts';
import { heard } from '../../support/inbox.ts';
import { runningMachine } from '../../support/running-machine.ts';

const ID = 'i-0abc';
const SCHEDULED = { service: 'EC2', eventTypeCategory: 'scheduledChange', affectedEntities: [{ entityValue: ID }] };

function planeWithInstance(): ControlPlane {
  const plane = controlPlane();
  plane.aws.instances.adopt(runningMachine(ID, 'local'));
  return plane;
}

function interruption(kind: InterruptionKind): InboxMessage {
  return { type: 'Interruption', instanceId: ID, kind };
}

function adoptMany({ aws }: ControlPlane, length: number, cluster?: string): string[] {
  const ids = Array.from({ length }, (_, index) => `i-${index + 1000}`);
  for (const id of ids) aws.instances.adopt(runningMachine(id, cluster));
  return ids;
}

test.each(InterruptionKind.options)('%s reaches the inbox, once', async (kind) => {
  const plane = planeWithInstance();
  plane.aws.interrupt(ID, kind);
  expect(await heard(plane, 1)).toEqual([interruption(kind)]);
});

test('a spot instance is terminated two minutes after its warning', async () => {
  const plane = planeWithInstance();
  plane.aws.interrupt(ID, 'spot-warning');
  expect(await heard(plane, 119)).toHaveLength(1);
  expect(await heard(plane, 2)).toEqual([interruption('terminated')]);
  expect(plane.aws.instances.find(ID).state).toBe('terminated');
});

test.each([undefined, 'other', 'local-2', 'not a cluster'])('an instance tagged %s is not heard of', async (tag) => {
  const plane = controlPlane();
  plane.aws.instances.adopt(runningMachine(ID, tag));
  plane.aws.interrupt(ID, 'spot-warning');
  expect(await heard(plane, 300)).toEqual([]);
  expect(plane.aws.lambda.errors).toEqual([]);
});

test('foreign instances are looked up ten at a time, and a warning does not wait behind them', async () => {
  const plane = planeWithInstance();
  for (const id of adoptMany(plane, 200)) plane.aws.interrupt(id, 'terminated');
  plane.aws.interrupt(ID, 'spot-warning');
  const backlogs = plane.aws.sqs.queues.map((queue) => queue.bodies()).filter(({ length }) => length > 0);
  expect(backlogs).toContainEqual([expect.stringContaining(ID)]);
  expect(await heard(plane, 1)).toEqual([interruption('spot-warning')]);
  expect(plane.calls.filter(({ operation }) => operation === 'DescribeInstances')).toHaveLength(20 + 1);
});

test('one Health event can name hundreds of instances, unknown ones among them', async () => {
  const plane = controlPlane();
  const ids = adoptMany(plane, 250, 'local');
  const affectedEntities = ['i-dead', 'vol-1', '*', ...ids].map((entityValue) => ({ entityValue }));
  plane.aws.eventBridge.emit('aws.health', AWS_EVENT.health, { ...SCHEDULED, affectedEntities }, []);
  expect(await heard(plane, 1)).toMatchObject(ids.map((instanceId) => ({ instanceId, kind: 'scheduled-change' })));
});

test.each([
  { statusCode: 'closed' },
  { service: 'RDS' },
  { eventTypeCategory: 'accountNotification' },
  { affectedEntities: [{ entityValue: ID, status: 'RESOLVED' }] },
  { affectedEntities: undefined },
])('a Health event with %j retires nothing', async (changes) => {
  const plane = planeWithInstance();
  plane.aws.eventBridge.emit('aws.health', AWS_EVENT.health, { ...SCHEDULED, ...changes }, []);
  expect(await heard(plane, 60)).toEqual([]);
  expect(plane.aws.lambda.errors).toEqual([]);
});

test('a warning outlasts a failed lookup, and an unreadable event beside it', async () => {
  const plane = planeWithInstance();
  const mend = plane.refuse('ec2', 'DescribeInstances', 'RequestLimitExceeded', 503);
  plane.aws.eventBridge.emit('aws.ec2', AWS_EVENT.spotWarning, { 'instance-id': '*' }, []);
  plane.aws.interrupt(ID, 'spot-warning');
  expect(await heard(plane, 10)).toEqual([]);
  mend();
  expect(await heard(plane, 15)).toEqual([interruption('spot-warning')]);
});

test.each([
  ['joinery', interruptionSource('local'), INTERRUPTION_DETAIL_TYPE],
  ['default', 'aws.ec2', AWS_EVENT.spotWarning],
])("the agent's role is refused on the bus %s with the source %s", async (bus, source, detailType) => {
  const plane = planeWithInstance();
  const agent = plane.aws.gateway.clientConfig({ name: 'agent', principal: plane.aws.outputs.AgentRoleArn ?? '' });
  const sending = putEvents(new EventBridgeClient(agent), bus, [{ source, detailType, detail: {} }]);
  await expect(plane.finish(sending)).rejects.toThrow('not authorized');
});

test('a state in which pods may still run is no interruption', () => {
  const event = { 'detail-type': AWS_EVENT.stateChange, detail: { 'instance-id': ID, state: 'shutting-down' } };
  expect(() => noticesIn(JSON.stringify(event))).toThrow('state');
});

test('chunks keep every item in order, and none is empty or too long', () => {
  const property = fc.property(fc.array(fc.nat()), fc.integer({ min: 1, max: 5 }), (items, size) => {
    const chunks = chunksOf(items, size);
    expect(chunks.flat()).toEqual(items);
    expect(chunks.filter(({ length }) => length === 0 || length > size)).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});
