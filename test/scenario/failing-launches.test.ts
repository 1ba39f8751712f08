import { expect, test } from 'vitest';
import { RESOURCES } from '../../agent/kube/resources.ts';
import type { Quirks } from '../../local/kubelet/hardware.ts';
import { HOUR_MS, MINUTE_MS } from '../../shared/model/time.ts';
import { deployment, nodeClass, nodePool } from '../support/manifests.ts';
import { BASICS, deadLetters, liveInstances, logged, running, simulate } from '../support/simulation.ts';

const SMALL_NODES = nodePool('default', { 'node.kubernetes.io/instance-type': ['m5.large'] });
const SIX_NODES = [nodeClass(), SMALL_NODES, deployment('web', 6, '1500m')];

test('F51: spot that is sold out falls back to on-demand', async () => {
  const pool = nodePool('default', { 'karpenter.sh/capacity-type': ['spot', 'on-demand'] });
  const world = await simulate({
    objects: [nodeClass(), pool, deployment('web', 6, '1')],
    faults: { stockOut: ({ capacityType }) => capacityType === 'spot' },
  });
  await world.advance(2 * MINUTE_MS);

  expect(running(world, 'web')).toBe(6);
  expect(new Set(world.aws.instances().map(({ capacityType }) => capacityType))).toEqual(new Set(['on-demand']));
});

test('pods wait out a stock-out of everything, and are not quarantined', async () => {
  const world = await simulate({ objects: SIX_NODES, faults: { stockOut: () => true } });
  await world.advance(10 * MINUTE_MS);
  expect([...world.log.ledger.verdicts.values()]).toEqual([
    expect.objectContaining({ state: 'waiting', message: expect.stringContaining('InsufficientInstanceCapacity') }),
  ]);

  world.aws.faults.stockOut = undefined;
  await world.advance(6 * MINUTE_MS);
  expect(running(world, 'web')).toBe(6);
  expect(deadLetters(world)).toEqual([]);
});

test.each<[Quirks, string]>([
  [{ neverRegisters: true }, 'never joined'],
  [{ neverReady: true }, 'never became Ready'],
  [{ extraTaints: [{ key: 'example.com/cni', effect: 'NoSchedule' }] }, 'kept the taint example.com/cni'],
])('nodes with %j are ended, then probed one at a time until they work', async (fault, reason) => {
  let quirks = fault;
  const world = await simulate({ objects: SIX_NODES, quirks: () => quirks });
  await world.advance(HOUR_MS);

  expect(logged(world, 'HoldPlaced')[0]?.hold.reason).toContain(reason);
  expect(world.aws.instances().length).toBeLessThanOrEqual(6 + 2);
  expect(liveInstances(world)).toBeLessThanOrEqual(1);
  expect(deadLetters(world)).toEqual([]);

  quirks = {};
  await world.advance(HOUR_MS);
  expect([running(world, 'web'), liveInstances(world)]).toEqual([6, 6]);
});

test('a zone where nodes do not join is blamed, and the other zones serve', async () => {
  const world = await simulate({
    objects: SIX_NODES,
    quirks: ({ zone }) => ({ neverRegisters: zone === 'us-east-1a' }),
  });
  await world.advance(25 * MINUTE_MS);

  expect(logged(world, 'HoldPlaced').map(({ hold }) => hold.zone)).toContain('us-east-1a');
  expect([running(world, 'web'), liveInstances(world)]).toEqual([6, 6]);
});

test('an outage that outlasts every deadline ends no instance', async () => {
  const world = await simulate({ objects: SIX_NODES });
  await world.advance(5000);
  world.aws.faults.outage = true;
  await world.advance(HOUR_MS);
  world.aws.faults.outage = false;
  await world.advance(15 * MINUTE_MS);

  expect([running(world, 'web'), liveInstances(world), world.aws.instances().length]).toEqual([6, 6, 6]);
});

test('the instance of a deleted Node is not left running', async () => {
  const world = await simulate({ objects: [...BASICS, deployment('web', 1, '1')] });
  await world.runToRest();
  const [first] = world.aws.instances();
  await world.cluster.kube.delete({ resource: RESOURCES.nodes, name: first?.privateDnsName ?? '' });
  await world.advance(15 * MINUTE_MS);

  expect(world.aws.instances().map(({ state }) => state)).toEqual(['terminated', 'running']);
  expect(running(world, 'web')).toBe(1);
});
