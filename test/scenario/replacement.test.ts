import { expect, test } from 'vitest';
import { RESOURCES } from '../../agent/kube/resources.ts';
import type { Node, Pod } from '../../local/cluster/objects.ts';
import { breakNode } from '../../local/kubelet/break-node.ts';
import { play } from '../../local/simulation/timeline.ts';
import type { World } from '../../local/simulation/world.ts';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { daemonSet, deployment, disruptionBudget, type Manifest, nodeClass, nodePool } from '../support/manifests.ts';
import { fleet, liveInstances, logged, lowestDuring, placed, running, simulate } from '../support/simulation.ts';

const LARGE = { 'node.kubernetes.io/instance-type': ['m5.large'] };
const WEB = deployment('web', 6, '1500m');

async function sixNodes(
  pool: Manifest = nodePool('default', LARGE),
  quirks?: Parameters<typeof simulate>[0]['quirks'],
): Promise<World> {
  const world = await simulate({ objects: [nodeClass(), pool, WEB], quirks });
  await world.runToRest();
  expect(liveInstances(world)).toBe(6);
  return world;
}

function images({ aws }: World): (string | undefined)[] {
  return [...new Set(aws.instances().flatMap(({ state, imageId }) => (state === 'running' ? [imageId] : [])))];
}

function expiringAfter(expireAfter: string): Manifest {
  const pool = nodePool('default', LARGE);
  const { template } = pool.spec as { template: { spec: object } };
  return { ...pool, spec: { template: { spec: { ...template.spec, expireAfter } } } };
}

test('F02: a new DaemonSet gets its pod on every node', async () => {
  const world = await sixNodes(nodePool('default', LARGE));
  await world.cluster.apply([
    nodePool(
      'default',
      { 'node.kubernetes.io/instance-type': ['m5.large', 'm5.xlarge'] },
      { disruption: { consolidateAfter: 'Never' } },
    ),
    daemonSet('tracer', '600m'),
  ]);
  await world.advance(20 * MINUTE_MS);

  expect([running(world, 'web'), running(world, 'tracer')]).toEqual([6, liveInstances(world)]);
});

test('a DaemonSet that fits no type rolls nothing, and raises the alarm', async () => {
  const world = await sixNodes();
  await world.cluster.apply([daemonSet('tracer', '600m')]);
  await world.advance(30 * MINUTE_MS);

  expect([world.aws.instances().length, world.evictions]).toEqual([6, []]);
  expect(world.aws.alarms().find(({ metric }) => metric === 'BlockedRepairs')?.state).toBe('ALARM');
});

test('a new image rolls out after a canary, never short of more pods than the budget', async () => {
  const world = await sixNodes();
  const { amd64 } = world.aws.publishImage();

  expect(await lowestDuring(world, 20 * MINUTE_MS, () => placed(world, 'web'))).toBeGreaterThanOrEqual(5);
  expect([images(world), liveInstances(world), world.evictions.length]).toEqual([[amd64], 6, 6]);
  expect(logged(world, 'MoveStarted')[0]).toMatchObject({ move: { canaryOf: {} }, nodes: { length: 1 } });
});

test('F44: an image that cannot boot halts the rollout, and the last good one serves', async () => {
  let broken: string | undefined;
  const world = await sixNodes(undefined, ({ imageId }) => ({ neverRegisters: imageId === broken }));
  const good = images(world);
  broken = world.aws.publishImage().amd64;
  await world.advance(HOUR_MS);
  await world.cluster.apply([deployment('web', 9, '1500m')]);
  await world.advance(10 * MINUTE_MS);

  expect(world.aws.instances().filter(({ imageId }) => imageId === broken)).toHaveLength(1);
  expect([images(world), running(world, 'web'), world.evictions]).toEqual([good, 9, []]);
  expect(JSON.stringify(world.cluster.objects(RESOURCES.nodePools))).toContain('The canary failed');
});

test('a changed pool label reaches every node', async () => {
  const world = await sixNodes();
  await world.cluster.kube.patch(
    { resource: RESOURCES.nodePools, name: 'default' },
    { spec: { template: { metadata: { labels: { team: 'a' } } } } },
  );
  await world.advance(20 * MINUTE_MS);

  expect(world.cluster.objects(RESOURCES.nodes).map(({ metadata }) => metadata.labels?.team)).toEqual(
    Array(6).fill('a'),
  );
});

test('F45: nodes that were launched together expire one at a time', async () => {
  const world = await sixNodes(expiringAfter('1h'));

  expect(await lowestDuring(world, 70 * MINUTE_MS, () => running(world, 'web'))).toBe(5);
  expect(
    world.aws
      .instances()
      .slice(0, 6)
      .map(({ state }) => state),
  ).toEqual(Array(6).fill('terminated'));
});

test('F42: an expired node whose pod may not be evicted gets one replacement', async () => {
  const objects = [nodeClass(), expiringAfter('3h'), deployment('db', 1, '1', {}), disruptionBudget('db', 0)];
  const world = await simulate({ objects });
  await world.advance(5 * HOUR_MS);

  expect(running(world, 'db')).toBe(1);
  expect(world.aws.instances().length).toBeLessThanOrEqual(2);
});

test('F52: a spot warning is answered at once, elsewhere than on the reclaimed offering', async () => {
  const world = await sixNodes(nodePool('default', { ...LARGE, 'karpenter.sh/capacity-type': ['spot'] }));
  const [reclaimed] = world.aws.instances();
  world.aws.interrupt(reclaimed?.instanceId ?? '', 'spot-warning');
  await world.advance(3 * SECOND_MS);

  expect(world.aws.instances()).toHaveLength(7);
  expect(world.aws.instances()[6]?.zone).not.toBe(reclaimed?.zone);
  await world.advance(3 * MINUTE_MS);
  expect([running(world, 'web'), liveInstances(world), world.cluster.objects(RESOURCES.nodes).length]).toEqual([
    6, 6, 6,
  ]);
});

test.each(['rebalance', 'scheduled-change', 'stopped', 'terminated'] as const)(
  'a node is replaced once after %s',
  async (kind) => {
    const world = await sixNodes(nodePool('default', { ...LARGE, 'karpenter.sh/capacity-type': ['spot'] }));
    const [first] = world.aws.instances();
    world.aws.interrupt(first?.instanceId ?? '', kind);
    await world.advance(10 * MINUTE_MS);

    expect([first?.state, running(world, 'web'), fleet(world).length, world.aws.instances().length]).toEqual([
      'terminated',
      6,
      6,
      7,
    ]);
  },
);

async function breakFirst(world: World, count: number): Promise<void> {
  for (const { privateDnsName } of world.aws.instances().slice(0, count))
    await breakNode(world.cluster.kube, privateDnsName);
}

test('F47: a node whose kubelet has died is replaced', async () => {
  const world = await sixNodes();
  await breakFirst(world, 1);
  await world.advance(40 * MINUTE_MS);

  expect([world.aws.instances()[0]?.state, running(world, 'web'), liveInstances(world)]).toEqual(['terminated', 6, 6]);
});

test('when most nodes are NotReady, none is removed', async () => {
  const world = await sixNodes();
  await breakFirst(world, 4);
  await world.advance(45 * MINUTE_MS);

  expect(
    world.aws
      .instances()
      .slice(0, 6)
      .map(({ state }) => state),
  ).toEqual(Array(6).fill('running'));
});

test('F43: a node with a pod under two budgets is never tainted, and its pool names both', async () => {
  const world = await sixNodes();
  const second = { ...disruptionBudget('web', 2), metadata: { name: 'second', namespace: 'default' } };
  await world.cluster.apply([disruptionBudget('web', 1), second]);
  world.aws.publishImage();
  await world.advance(8 * MINUTE_MS);

  expect(logged(world, 'MoveStarted')).toEqual([]);
  expect(JSON.stringify(world.cluster.objects(RESOURCES.nodePools))).toMatch(/default\/second.{1,10}default\/web/);
});

test('a spot warning ends a pod that nothing else may evict, and breaks no promise', async () => {
  const world = await sixNodes(nodePool('default', { ...LARGE, 'karpenter.sh/capacity-type': ['spot'] }));
  await world.cluster.apply([disruptionBudget('web', 0)]);
  await play(world, { changes: [{ atMs: 3 * MINUTE_MS, interrupt: 'spot-warning', count: 2 }], faults: [] });
  await world.advance(4 * MINUTE_MS);

  expect(world.evictions.map(({ forced }) => forced)).toEqual([true, true]);
  expect([running(world, 'web'), liveInstances(world), world.aws.instances().length]).toEqual([6, 6, 8]);
});

test('a Node that is deleted while still gated is drained of the pods that it has', async () => {
  const world = await simulate({ objects: [nodeClass(), nodePool('default', LARGE), deployment('web', 1, '1')] });
  const isBound = (): boolean => world.cluster.objects<Pod>(RESOURCES.pods).some(({ spec }) => spec.nodeName);
  while (!isBound()) await world.advance(200);
  const [node] = world.cluster.objects<Node>(RESOURCES.nodes);
  expect(node?.spec?.unschedulable).toBe(true);
  await world.cluster.kube.delete({ resource: RESOURCES.nodes, name: node?.metadata.name ?? '' });
  await world.advance(3 * MINUTE_MS);

  expect(world.evictions).toHaveLength(1);
  expect([running(world, 'web'), world.aws.instances().map(({ state }) => state)]).toEqual([
    1,
    ['terminated', 'running'],
  ]);
});
