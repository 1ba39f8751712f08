import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RESOURCES } from '../../agent/kube/resources.ts';
import type { Deployment } from '../../local/cluster/objects.ts';
import type { Fault } from '../../local/simulation/faults.ts';
import { type Change, play } from '../../local/simulation/timeline.ts';
import { HOUR_MS, MINUTE_MS } from '../../shared/model/time.ts';
import { InterruptionKind } from '../../shared/protocol/retire.ts';
import { daemonSet, deployment, disruptionBudget, nodeClass, nodePool } from '../support/manifests.ts';
import { liveInstances, running, simulate } from '../support/simulation.ts';

const APPS = { web: '700m', api: '1500m' };
const POOL = nodePool('default', {
  'node.kubernetes.io/instance-type': ['m5.large', 'm5.xlarge'],
  'karpenter.sh/capacity-type': ['spot', 'on-demand'],
});
const OBJECTS = [
  nodeClass(),
  POOL,
  daemonSet('logs', '200m'),
  disruptionBudget('api', 1),
  ...Object.entries(APPS).map(([app, cpu]) => deployment(app, 8, cpu)),
];

const atMs = fc.noBias(fc.integer({ min: 0, max: 6 * MINUTE_MS }));
const change: fc.Arbitrary<Change> = fc.oneof(
  fc.record({
    atMs,
    scale: fc
      .constantFrom(...Object.keys(APPS))
      .map((name) => ({ resource: RESOURCES.deployments, namespace: 'default', name })),
    replicas: fc.integer({ min: 0, max: 20 }),
  }),
  fc.record({ atMs, interrupt: fc.constantFrom(...InterruptionKind.options), count: fc.integer({ min: 1, max: 3 }) }),
);
const fault: fc.Arbitrary<Fault> = fc
  .record({ atMs, kind: fc.constantFrom('outage', 'repeated-messages', 'stock-out') })
  .map((start) => ({ ...start, untilMs: start.atMs + 2 * MINUTE_MS }));
const timeline = fc.record({
  changes: fc.array(change, { minLength: 6, maxLength: 10 }),
  faults: fc.array(fault, { maxLength: 3 }),
});

test('any churn ends at rest, with every pod running and a Node for every instance', async () => {
  const endsWell = fc.asyncProperty(timeline, fc.nat(), async (steps, seed) => {
    const world = await simulate({ objects: OBJECTS, seed, timedFaults: steps.faults });
    try {
      await play(world, steps);
      expect(await world.runToRest(HOUR_MS)).toBe(true);
      for (const { metadata, spec } of world.cluster.objects<Deployment>(RESOURCES.deployments)) {
        expect(running(world, metadata.name)).toBe(spec.replicas);
      }
      expect(world.cluster.objects(RESOURCES.nodes)).toHaveLength(liveInstances(world));
    } finally {
      await world.stop();
    }
  });
  await fc.assert(endsWell, { seed: 7, numRuns: 12, endOnFailure: true });
});
