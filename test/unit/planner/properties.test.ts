import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyChanges, emptyView, factsOf } from '../../../shared/model/cluster-view.ts';
import { LABEL } from '../../../shared/model/names.ts';
import { plan } from '../../../shared/planner/plan.ts';
import type { Plan } from '../../../shared/planner/types.ts';
import { daemonSet, GP3, type Manifest, podSpec, readyNode, statefulSet } from '../../support/rig-objects.ts';
import {
  A,
  app,
  asIncoming,
  B,
  C,
  countOf,
  FAMILY,
  inputOf,
  near,
  oneOf,
  pool,
  preferred,
  refusalsOnceLaunched,
  required,
  spread,
} from './kit.ts';

const RUNS = { seed: 5, numRuns: 120 };
const TAINT = { key: 'batch', effect: 'NoSchedule' };
const keys = fc.constantFrom(LABEL.zone, LABEL.hostname, LABEL.capacityType, 'cell');
const names = fc.constantFrom('w0', 'w1', 'w2');

function rules(own: string): fc.Arbitrary<object> {
  const target = fc.oneof(fc.constant(own), names);
  const kinds = fc.constantFrom('podAffinity' as const, 'podAntiAffinity' as const);
  const whenUnsatisfiable = fc.constantFrom('DoNotSchedule', 'ScheduleAnyway');
  return fc.oneof(
    fc.constant({}),
    fc.constantFrom({ [LABEL.zone]: B }, { [FAMILY]: 'c5' }, { cell: '2' }).map((nodeSelector) => ({ nodeSelector })),
    fc.constant({ tolerations: [TAINT] }),
    fc
      .tuple(keys, fc.record({ maxSkew: fc.integer({ min: 1, max: 3 }), whenUnsatisfiable }))
      .map(([key, extra]) => spread(own, key, extra)),
    fc.tuple(kinds, target, keys).map(([kind, name, key]) => required(kind, near(name, key))),
    fc.tuple(kinds, target, keys).map(([kind, name, key]) => preferred(kind, near(name, key))),
  );
}

function workloads(name: string): fc.Arbitrary<Manifest> {
  const cpu = fc.constantFrom('100m', '700m', '1500m', '6');
  return fc
    .tuple(fc.integer({ min: 1, max: 12 }), cpu, rules(name), rules(name), fc.boolean())
    .map(([replicas, amount, one, two, stateful]) =>
      stateful
        ? statefulSet(name, replicas, 1, podSpec({ cpu: amount }, { ...one, ...two }))
        : app(name, replicas, amount, { ...one, ...two }),
    );
}

function pools(name: string): fc.Arbitrary<Manifest> {
  const requires = fc.subarray([
    oneOf(FAMILY, 'c5', 'm5', 'r5'),
    oneOf(LABEL.capacityType, 'spot', 'on-demand'),
    oneOf(LABEL.zone, A, B),
    oneOf('cell', '1', '2'),
  ]);
  const limits = fc.constantFrom({}, {}, { cpu: '24' }, { nodes: 3 });
  return fc
    .record({ requires, limits, weight: fc.constantFrom(1, 10), taints: fc.constantFrom([], [], [TAINT]) })
    .map((parts) => pool(name, parts));
}

const nodes = fc.subarray([A, B, C].map((zone) => readyNode(`in-${zone}`, { cpu: '3' }, { [LABEL.zone]: zone })));
const clusters = fc
  .tuple(nodes, pools('p'), pools('q'), workloads('w0'), workloads('w1'), workloads('w2'))
  .map(([running, ...rest]) => [GP3, daemonSet('logs', podSpec({ cpu: '150m' })), ...running, ...rest]);

const POISON = [
  app('nowhere', 3, '1', { nodeSelector: { team: 'nobody' } }),
  app('huge', 2, '4000', required('podAntiAffinity', near('w0', LABEL.zone))),
  app('odd', 1, { 'example.com/dongle': '1' }, spread('w1', 'cell')),
  app('lonely', 2, '50m', required('podAffinity', near('nobody', LABEL.zone))),
  app('rackless', 2, '50m', spread('rackless', 'rack')),
  app('gated', 2, '1', { schedulingGates: [{ name: 'example.com/quota' }] }),
  app('orphan', 1, '1', { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'gone' } }] }),
  pool('classless', { className: 'missing', weight: 100, taints: [{ key: 'soft', effect: 'PreferNoSchedule' }] }),
  pool('typeless', { requires: [oneOf(FAMILY, 'zz9')], weight: 100 }),
];

function outcome({ launch, place, unplaced }: Plan): object {
  const own = unplaced.filter(({ workload }) => /\/w\d$/.test(workload));
  return { launch, place, unplaced: own.map(({ pods }) => pods) };
}

test('every pod is planned once or has a verdict, and the scheduler can reach the plan', () => {
  fc.assert(
    fc.property(clusters, (manifests) => {
      const input = inputOf(manifests);
      const planned = plan(input);
      const { launch, place, unplaced } = planned;
      expect(refusalsOnceLaunched(input, planned)).toEqual([]);
      const counted = [
        ...[...launch, ...place].flatMap(({ reservations }) => reservations),
        ...unplaced.flatMap(({ pods }) => pods),
      ];
      expect(countOf(counted)).toBe(input.view.unbound.size);
      expect(launch.filter(({ reservations }) => reservations.length === 0)).toEqual([]);
      expect(unplaced.map(({ code }) => code)).not.toContain('planner-error');
      for (const verdict of unplaced) expect(verdict.explain().split('\n').length).toBeLessThan(15);
    }),
    RUNS,
  );
});

test('unplaceable pods and broken pools never change the plan for the rest', () => {
  fc.assert(
    fc.property(clusters, fc.subarray(POISON, { minLength: 1 }), (manifests, poison) => {
      expect(outcome(plan(inputOf([...manifests, ...poison])))).toEqual(outcome(plan(inputOf(manifests))));
    }),
    RUNS,
  );
});

test('the order of the facts never changes the plan', () => {
  fc.assert(
    fc.property(clusters, fc.infiniteStream(fc.nat()), (manifests, ranks) => {
      const input = inputOf(manifests);
      const shuffled = factsOf(input.view)
        .map((fact) => ({ fact, rank: ranks.next().value }))
        .sort((a, b) => a.rank - b.rank);
      const view = applyChanges(
        emptyView,
        shuffled.map(({ fact }) => fact),
      );
      expect(outcome(plan({ ...input, view }))).toEqual(outcome(plan(input)));
    }),
    RUNS,
  );
});

test('a plan that placed every pod launches nothing more once its nodes are incoming', () => {
  fc.assert(
    fc.property(clusters, (manifests) => {
      const input = inputOf(manifests.filter(({ kind }) => kind !== 'Node'));
      const first = plan(input);
      if (first.unplaced.length === 0) expect(plan({ ...input, incoming: asIncoming(first) }).launch).toEqual([]);
    }),
    RUNS,
  );
});
