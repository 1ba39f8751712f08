import { describe, expect, test } from 'vitest';
import type { FactChange } from '../../../shared/model/facts.ts';
import { LABEL } from '../../../shared/model/names.ts';
import { groupOf, type Pod, type PodShape } from '../../../shared/model/pods.ts';
import { plan } from '../../../shared/planner/plan.ts';
import { poolReports } from '../../../shared/planner/pools.ts';
import type { IncomingNode, Plan, PlanInput } from '../../../shared/planner/types.ts';
import { daemonSet, pod, podSpec, readyNode } from '../../support/rig-objects.ts';
import {
  app,
  asIncoming,
  byZone,
  changed,
  countOf,
  inputOf,
  nodeFrom,
  placedAll,
  planOf,
  pool,
  poolOf,
  spread,
  verdictOf,
} from './kit.ts';

const NOTHING = { launch: [], place: [], unplaced: [] };
const OWNER = 'ReplicaSet/default/web';

function launched({ launch }: Plan): number {
  return countOf(launch.flatMap(({ reservations }) => reservations));
}

function withPods(input: PlanInput, ...changes: Partial<Pod>[]): PlanInput {
  const pods = changes.map((change, index): FactChange => {
    const key = `default/web-${index}`;
    return { kind: 'pod', key, value: { ...(input.view.pod.get(key) as Pod), ...change } };
  });
  return changed(input, ...pods);
}

function groupIn({ view }: PlanInput): string {
  return groupOf(view.pod.get('default/web-0') as Pod);
}

describe('demand', () => {
  const two = inputOf([pool(), app('web', 2)]);
  const [untried, tried] = [{ owner: OWNER, unschedulable: undefined }, { owner: OWNER }];
  const wanting = (replicas: number, blocked = false): FactChange => ({
    kind: 'owner',
    key: OWNER,
    value: { replicas, blocked },
  });

  test('is nothing until the scheduler has failed on one pod, and then takes in its siblings', () => {
    expect(plan(withPods(two, untried, untried))).toEqual(NOTHING);
    expect(launched(plan(withPods(two, tried, untried)))).toBe(2);
  });

  test('takes in replicas that are still to be created, unless a quota holds them back', () => {
    expect(launched(plan(changed(withPods(two, tried, untried), wanting(50))))).toBe(50);
    expect(launched(plan(changed(withPods(two, tried, untried), wanting(50, true))))).toBe(2);
  });

  test('leaves out pods that are being deleted', () => {
    expect(launched(plan(withPods(two, { deleting: true })))).toBe(1);
  });

  test("takes another scheduler's pods only as it marks them", () => {
    const foreign = inputOf([pool(), app('web', 2, '1', { schedulerName: 'volcano' })]);
    expect(launched(plan(changed(withPods(foreign, tried, untried), wanting(50))))).toBe(1);
  });

  test('a pod with resource claims is told that it is not served', () => {
    const planned = planOf(pool(), app('web', 1, '1', { resourceClaims: [{ name: 'gpu', resourceClaimName: 'gpu' }] }));
    expect(planned.launch).toEqual([]);
    expect(verdictOf(planned)).toMatchObject({ code: 'resource-claim', state: 'quarantined' });
  });

  test('a pod that is preempting waits, and holds its room', () => {
    const planned = plan(
      withPods(inputOf([pool(), app('web', 2), readyNode('n', { cpu: '1' })]), { nominatedNode: 'n' }),
    );
    expect([launched(planned), planned.place.length, verdictOf(planned).code]).toEqual([1, 0, 'preempting']);
  });

  test('a restriction caps a group without a verdict, or keeps it off open nodes', () => {
    const input = inputOf([pool(), app('web', 5), readyNode('n', { cpu: '8' })]);
    const planned = plan({ ...input, restrictions: new Map([[groupIn(input), { maxPods: 2, newNodesOnly: true }]]) });
    expect([launched(planned), planned.place, planned.unplaced]).toEqual([2, [], []]);
  });

  test('a group that makes a rule throw is quarantined, and the rest is planned', () => {
    const input = inputOf([pool(), app('web', 1), app('fine', 3)]);
    const key = input.view.pod.get('default/web-0')?.shape ?? '';
    const value = { ...input.view.shape.get(key), nodeTerms: [null] } as unknown as PodShape;
    const planned = plan(changed(input, { kind: 'shape', key, value }));
    expect(planned.launch).toEqual(placedAll(pool(), app('fine', 3)).launch);
    expect(verdictOf(planned)).toMatchObject({ code: 'planner-error', state: 'quarantined' });
    expect(verdictOf(planned).explain()).toContain('TypeError');
  });
});

describe('open nodes', () => {
  test('keep room for a DaemonSet pod that is not bound yet', () => {
    const { place } = placedAll(
      pool(),
      readyNode('n', { cpu: '4' }),
      daemonSet('logs', podSpec({ cpu: '1500m' })),
      app('web', 4),
    );
    expect(place.map(({ reservations }) => countOf(reservations))).toEqual([2]);
  });

  test('go to the higher priority first', () => {
    const urgent = pod('urgent', podSpec({ cpu: '1' }, { priority: 10 }));
    const { place } = placedAll(pool(), readyNode('n', { cpu: '1' }), app('aaa', 1), urgent);
    expect(place.map(({ reservations }) => countOf(reservations, 'urgent'))).toEqual([1]);
  });
});

describe('incoming nodes', () => {
  const web = (replicas: number, spec: object = {}): PlanInput =>
    inputOf([poolOf('m5.xlarge'), app('web', replicas, '1', spec)]);
  const [first] = asIncoming(plan(web(2))) as [IncomingNode];

  test('cover the demand that they were launched for', () => {
    expect(plan({ ...web(2), incoming: [first] })).toEqual(NOTHING);
  });

  test('take more pods in their spare room, and only those are listed', () => {
    const planned = plan({ ...web(4), incoming: [first] });
    expect(planned.place).toEqual([
      { target: { incomingId: first.id }, reservations: [{ group: groupIn(web(4)), count: 1 }] },
    ]);
    expect(launched(planned)).toBe(1);
  });

  test('have only the room that every alternative has', () => {
    const input = inputOf([pool(), app('web', 3)]);
    const node = { ...first, reservations: [{ group: groupIn(input), count: 1 }] };
    expect(launched(plan({ ...input, incoming: [node] }))).toBe(0);
    expect(launched(plan({ ...input, incoming: [{ ...node, alternatives: ['m5.large'] }] }))).toBe(2);
  });

  test('give up the room of pods that are gone', () => {
    expect(launched(plan({ ...inputOf([poolOf('m5.xlarge'), app('other', 3)]), incoming: [first] }))).toBe(0);
  });

  test('count once after they register, and their bound pods no longer cover pending ones', () => {
    const value = { ...nodeFrom(web(2), 'n', first), gated: true, cordoned: true };
    const input = {
      ...changed(web(4), { kind: 'node', key: 'n', value }),
      incoming: [{ ...first, instanceId: value.instanceId }],
    };
    const planned = plan(withPods(input, { nodeName: 'n' }, { nominatedNode: 'n' }));
    expect([countOf(planned.place.flatMap(({ reservations }) => reservations)), launched(planned)]).toEqual([1, 1]);
    expect(planned.unplaced).toEqual([]);
    expect(poolReports(input)).toMatchObject([{ resources: { nodes: 1, cpu: 4000 } }]);
  });

  test('that the gate has just opened do not make their nominated pods look like preemptors', () => {
    const value = nodeFrom(web(2), 'n', first);
    const input = {
      ...changed(web(2), { kind: 'node', key: 'n', value }),
      incoming: [{ ...first, instanceId: value.instanceId }],
    };
    expect(plan(withPods(input, { nominatedNode: 'n' }))).toEqual(NOTHING);
  });

  test('count in topology', () => {
    const rule = spread('web', LABEL.zone);
    const incoming = asIncoming(plan(web(1, rule)));
    const zones = Object.keys(byZone(plan({ ...web(3, rule), incoming })));
    expect(new Set([...zones, incoming[0]?.zone]).size).toBe(3);
  });
});
