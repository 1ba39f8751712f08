import { describe, expect, test } from 'vitest';
import { proposeMoves, withMove } from '../../../shared/disruption/propose.ts';
import { settle } from '../../../shared/disruption/settle.ts';
import type { DisruptionInput, RolloutStage } from '../../../shared/disruption/types.ts';
import { app, pool, poolOf } from '../planner/kit.ts';
import {
  fleet,
  HOUR,
  launchedTypes,
  MINUTE,
  NOW,
  onlyMove,
  pdb,
  policy,
  retired,
  times,
  withDaemonSet,
  withFacts,
  withHistory,
  withNodes,
  withPod,
} from './kit.ts';

const STEADY = policy({ consolidateAfter: 'Never' });
const full = (count: number, manifest = STEADY): DisruptionInput =>
  fleet([manifest, app('web', 4 * count, '900m')], times(count, { pods: { web: 4 } }));
const at = (stage: RolloutStage, input: DisruptionInput): DisruptionInput => ({ ...input, rolloutStage: () => stage });
const reportsOf = (input: DisruptionInput): string[] =>
  proposeMoves(input).reports.map(({ reason, message }) => `${reason}: ${message}`);

describe('a DaemonSet that does not fit', () => {
  const mixed = (): DisruptionInput =>
    fleet(
      [STEADY, app('small', 6, '300m'), app('large', 1, '2'), app('other', 1)],
      [{ pods: { small: 6, large: 1 } }, { type: 'm5.2xlarge', pods: { other: 1 } }],
    );

  test('moves the fewest pods off the node', () => {
    expect(onlyMove(withDaemonSet(mixed(), 'scanner', '1'))).toMatchObject({
      reason: 'DaemonSetRepair',
      retire: [],
      launch: [],
      evict: { nodeName: 'n0', pods: ['default/large-0'] },
    });
  });

  test('moves more pods rather than a protected one', () => {
    const input = withPod(withDaemonSet(mixed(), 'scanner', '1'), 'large-0', { doNotDisrupt: true });
    expect(onlyMove(input).evict?.pods).toEqual(['default/small-0', 'default/small-1', 'default/small-2']);
  });

  test('moves the pod that holds its host port', () => {
    const containers = [{ name: 'main', image: 'pause', ports: [{ containerPort: 80, hostPort: 80 }] }];
    const input = fleet([STEADY, app('proxy', 1, '1', { containers })], [{ pods: { proxy: 1 } }]);
    const clashing = withDaemonSet(input, 'edge', '1', {
      containers,
      nodeSelector: { 'kubernetes.io/hostname': 'n0' },
    });
    expect(onlyMove(clashing).evict?.pods).toEqual(['default/proxy-0']);
  });

  test('replaces the nodes when that is cheaper', () => {
    const move = onlyMove(withDaemonSet(full(4, policy({ budgets: [{ nodes: '100%' }] })), 'scanner', '600m'));
    expect([move.retire.length, launchedTypes(move)]).toEqual([4, ['m5.4xlarge']]);
  });

  test('replaces a node that is too small for it', () => {
    const input = fleet([STEADY, app('web', 1)], [{ type: 'm5.large', pods: { web: 1 } }]);
    expect(launchedTypes(onlyMove(withDaemonSet(input, 'scanner', '2500m')))).toEqual(['m5.xlarge']);
  });

  test('is tried on one node first', () => {
    const input = at('canary', withDaemonSet(full(30), 'scanner', '600m'));
    expect(proposeMoves(withMove(input, onlyMove(input))).moves).toEqual([]);
  });

  test.each<[string, () => DisruptionInput]>([
    ['WhenEmpty', () => withDaemonSet(full(2, policy({ consolidationPolicy: 'WhenEmpty' })), 'scanner', '600m')],
    [
      'PodDisruptionBudget default/web',
      () => withFacts(withDaemonSet(full(2), 'scanner', '600m'), pdb('web', 'web', 0)),
    ],
    [
      'no type that the pool allows has room for DaemonSet/kube-system/scanner',
      () => withDaemonSet(full(2), 'scanner', '500'),
    ],
  ])('moves nothing and reports %s', (words, given) => {
    expect(proposeMoves(given()).moves).toEqual([]);
    expect(reportsOf(given())).toEqual([expect.stringMatching(new RegExp(`^Blocked: .*${words}`))]);
  });

  test('is repaired beside one that fits no type', () => {
    const { reports, evicted } = settle(withDaemonSet(withDaemonSet(full(2), 'huge', '500'), 'scanner', '600m'));
    expect(evicted.length).toBeGreaterThan(0);
    expect(reports.map(({ message }) => message)).toEqual([expect.not.stringContaining('scanner')]);
  });
});

describe('drift', () => {
  const drifted = (input: DisruptionInput): DisruptionInput =>
    withHistory(input, input.managed.keys(), { drift: 'a new image' });

  test('replaces a canary, then two waves at a time, and nothing once halted', () => {
    const input = drifted(full(30));
    expect(onlyMove(at('canary', input))).toMatchObject({ reason: 'Drifted', retire: ['n0'] });
    expect(retired(at('wide', input))).toHaveLength(6);
    expect(retired(at('halted', input))).toEqual([]);
    expect(reportsOf(input)).toEqual([expect.stringMatching(/^Progressing: 24 nodes to go.*a new image.*6 under way/)]);
  });

  test('gives the canary a new node, though others have room', () => {
    const input = drifted(fleet([STEADY, app('web', 2)], [{}, ...times(2, { pods: { web: 1 } })]));
    expect(onlyMove(at('canary', input))).toMatchObject({ retire: ['n1'], launch: [{ instanceType: 'm5.large' }] });
  });

  test('goes past a node that is blocked, and names what blocks it', () => {
    const input = at('canary', withPod(drifted(full(2)), 'web-0', { doNotDisrupt: true }));
    expect(retired(input)).toEqual(['n1']);
    expect(reportsOf(input)).toEqual([expect.stringMatching(/^Blocked: .*n0: pod default\/web-0 is annotated/)]);
  });

  test('keeps the old nodes when a limit leaves no room for new ones', () => {
    const input = drifted(full(2, policy({ consolidateAfter: 'Never' }, { limits: { cpu: '8' } })));
    expect(retired(input)).toEqual([]);
    expect(reportsOf(input)).toEqual([expect.stringContaining('pool-limit')]);
  });

  test('replaces the node of a static pool', () => {
    expect(onlyMove(drifted(fleet([pool('default', { replicas: 1 })], [{}]))).launch).toHaveLength(1);
  });
});

describe('expiry', () => {
  const aged = (input: DisruptionInput, hours: number): DisruptionInput =>
    withNodes(input, [...input.managed.keys()], { createdAtMs: NOW - hours * HOUR });

  test('F45: is spread over the last tenth of the lifetime, and never late', () => {
    const input = full(30, policy({ consolidateAfter: 'Never', budgets: [{ nodes: '100%' }] }));
    const due = [647, 684, 720].map((hours) => retired(aged(input, hours)).length);
    expect([due[0], due[2]]).toEqual([0, 30]);
    expect(due[1]).toBeGreaterThan(5);
    expect(due[1]).toBeLessThan(25);
  });

  test('F45: keeps to the budgets', () => {
    expect(retired(aged(full(3, policy({ consolidateAfter: 'Never', budgets: [{ nodes: '0' }] })), 800))).toEqual([]);
  });

  test('F42: launches one replacement for a node with a spent PDB, and no more while it drains', () => {
    const input = aged(
      withFacts(
        fleet([poolOf('m5.xlarge'), app('db', 1), app('web', 2)], [{ pods: { db: 1, web: 2 } }]),
        pdb('db', 'db', 0),
      ),
      800,
    );
    const move = onlyMove(input);
    expect([move.reason, move.launch.length]).toEqual(['Expired', 1]);
    expect(proposeMoves({ ...withMove(input, move), nowMs: NOW + 24 * HOUR }).moves).toEqual([]);
  });
});

describe('F47: an unhealthy node', () => {
  const dead = (input: DisruptionInput, count: number, minutes: number): DisruptionInput =>
    withNodes(input, [...input.managed.keys()].sort().slice(0, count), {
      ready: false,
      unhealthy: { condition: 'Ready', sinceMs: NOW - minutes * MINUTE },
    });

  test('is replaced after half an hour, though it has used up the budget and its PDB', () => {
    const input = withFacts(full(5), pdb('web', 'web', 0));
    expect(retired(dead(input, 1, 29))).toEqual([]);
    expect(onlyMove(dead(input, 1, 30))).toMatchObject({
      reason: 'Unhealthy',
      retire: ['n0'],
      launch: [{ instanceType: 'm5.xlarge' }],
    });
  });

  test('is removed even when it holds the limit that its replacement needs', () => {
    const input = full(5, policy({ consolidateAfter: 'Never' }, { limits: { cpu: '20' } }));
    expect(onlyMove(dead(input, 1, 30))).toMatchObject({ retire: ['n0'], launch: [] });
  });

  test('waits its turn, at a tenth of the pool at once', () => {
    const input = dead(full(20), 4, 30);
    expect(retired(input)).toHaveLength(2);
    expect(retired(withMove(input, onlyMove(input)))).toEqual([]);
  });

  test('stays when over a fifth of the pool is unhealthy', () => {
    const input = dead(full(20), 5, 60);
    expect(retired(input)).toEqual([]);
    expect(reportsOf(input)).toEqual([expect.stringMatching(/^Outage: .*5 of the 20 nodes/)]);
  });
});
