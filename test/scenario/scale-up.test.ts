import { expect, test } from 'vitest';
import { builtInCatalog } from '../../shared/catalog/built-in.ts';
import { sum } from '../../shared/model/collections.ts';
import { MINUTE_MS } from '../../shared/model/time.ts';
import { daemonSet, deployment, nodeClass, nodePool } from '../support/manifests.ts';
import { running, simulate } from '../support/simulation.ts';

const FAMILIES = { 'karpenter.k8s.aws/instance-family': ['c6a', 'm6a', 'r6a'] };
const SETUP = [
  nodeClass(),
  nodePool('default', FAMILIES, { disruption: { consolidateAfter: 'Never' } }),
  daemonSet('logs', '200m'),
];
const SPREAD = {
  topologySpreadConstraints: [
    {
      maxSkew: 1,
      topologyKey: 'topology.kubernetes.io/zone',
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app: 'web' } },
    },
  ],
};

async function priceOfFleet(replicasAtStart: number): Promise<number> {
  const world = await simulate({ objects: [...SETUP, deployment('web', replicasAtStart, '700m', SPREAD)] });
  await world.advance(MINUTE_MS / 2);
  await world.cluster.apply([deployment('web', 2000, '700m', SPREAD)]);
  await world.advance(3 * MINUTE_MS);
  expect(running(world, 'web')).toBe(2000);
  const prices = new Map(builtInCatalog().types.map(({ name, prices }) => [name, prices['on-demand'] ?? 0]));
  const price = sum(world.aws.instances(), ({ instanceType }) => prices.get(instanceType) ?? 0);
  await world.stop();
  return price;
}

test('a Deployment that scales from 0 to 2,000 costs within 2% of planning all its pods at once', async () => {
  const [atOnce, gradually] = [await priceOfFleet(2000), await priceOfFleet(0)];
  expect(gradually / atOnce).toBeLessThanOrEqual(1.02);
});
