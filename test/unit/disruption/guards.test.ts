import { describe, expect, test } from 'vitest';
import { allowedDisruptions } from '../../../shared/disruption/budgets.ts';
import { displaced, movablePods } from '../../../shared/disruption/displace.ts';
import { blockersOf } from '../../../shared/disruption/guards.ts';
import type { DisruptionInput } from '../../../shared/disruption/types.ts';
import type { RetireReason } from '../../../shared/model/disruption.ts';
import type { FactChange } from '../../../shared/model/facts.ts';
import { LABEL, RETIRE_TAINT } from '../../../shared/model/names.ts';
import type { Pool } from '../../../shared/model/pools.ts';
import { plan } from '../../../shared/planner/plan.ts';
import { app, B, near, pool, required } from '../planner/kit.ts';
import {
  codes,
  fleet,
  HOUR,
  MINUTE,
  NOW,
  pdb,
  policy,
  retired,
  times,
  withFacts,
  withHistory,
  withNodes,
  withPod,
} from './kit.ts';

const idle = (manifest = pool(), spec = {}): DisruptionInput =>
  fleet([manifest, app('web', 1, '1', spec)], [{ type: 'm5.4xlarge', pods: { web: 1 } }]);

function ownedBy(owner: string, value: { replicas: number; blocked: boolean; lastTry?: boolean }): DisruptionInput {
  return withFacts(withPod(idle(), 'web-0', { owner }), { kind: 'owner', key: owner, value });
}

function unreadable(key: string, nodeName?: string): FactChange {
  return { kind: 'unreadable', key, value: { problem: 'bad', nodeName } };
}

function withPool(input: DisruptionInput, change: (pool: Pool) => Pool): DisruptionInput {
  return { ...input, view: { ...input.view, pool: input.view.pool.map(change) } };
}

describe('a node that is mostly idle', () => {
  test('goes when nothing guards it', () => {
    expect(retired(idle())).toEqual(['n0']);
  });

  const pause = { launches: false, disruption: true, by: 'ops' };
  test.each<[string, () => DisruptionInput]>([
    ['not-managed', () => ({ ...idle(), managed: new Map() })],
    ['no-pool', () => withFacts(idle(), { kind: 'pool', key: 'default', value: null })],
    ['do-not-disrupt', () => withNodes(idle(), ['n0'], { doNotDisrupt: true })],
    ['not-ready', () => withNodes(idle(), ['n0'], { ready: false })],
    ['gated', () => withNodes(idle(), ['n0'], { gated: true })],
    ['retiring', () => withNodes(idle(), ['n0'], { deleting: true })],
    ['paused', () => ({ ...idle(), paused: new Set(['default']) })],
    ['paused', () => withPool(idle(), (each) => ({ ...each, pause }))],
    ['paused', () => withFacts(idle(), { kind: 'namespace', key: 'kube-system', value: { labels: {}, pause } })],
    ['when-empty', () => idle(policy({ consolidationPolicy: 'WhenEmpty' }))],
    ['never', () => idle(policy({ consolidateAfter: 'Never' }))],
    [
      'consolidate-after',
      () => withHistory(idle(policy({ consolidateAfter: '5m' })), ['n0'], { changedAtMs: NOW - 4 * MINUTE }),
    ],
    ['static-pool', () => idle(pool('default', { replicas: 1 }))],
    ['pod-do-not-disrupt', () => withPod(idle(), 'web-0', { doNotDisrupt: true })],
    ['pod-do-not-disrupt', () => withPod(idle(), 'web-0', { doNotDisrupt: NOW + 1 })],
    ['bare-pod', () => withPod(idle(), 'web-0', { owner: undefined })],
    ['pdb-exhausted', () => withFacts(idle(), pdb('web', 'web', 0))],
    ['tolerates-retiring', () => idle(pool(), { tolerations: [{ operator: 'Exists' }] })],
    ['scaling', () => ownedBy('ReplicaSet/default/web', { replicas: 0, blocked: false })],
    ['owner-blocked', () => ownedBy('ReplicaSet/default/web', { replicas: 2, blocked: true })],
    ['last-try', () => ownedBy('Job/default/web', { replicas: 1, blocked: false, lastTry: true })],
    ['unreadable', () => withFacts(idle(), unreadable('Pod/default/odd', 'n0'))],
    ['unreadable', () => withFacts(idle(), unreadable('PodDisruptionBudget/default/odd'))],
    ['unreadable', () => withFacts(idle(), unreadable('NodePool/default'))],
  ])('stays for %s', (code, given) => {
    expect(codes(given())).toEqual([code]);
    expect(retired(given())).toEqual([]);
  });

  test.each<[string, () => DisruptionInput]>([
    ['a do-not-disrupt that has run out', () => withPod(idle(), 'web-0', { doNotDisrupt: NOW })],
    ['a PDB that allows an eviction', () => withFacts(idle(), pdb('web', 'web', 1))],
    ['a spent PDB of other pods', () => withFacts(idle(), pdb('db', 'db', 0))],
    ['an unreadable PDB of another namespace', () => withFacts(idle(), unreadable('PodDisruptionBudget/other/odd'))],
    [
      'a consolidateAfter that has passed',
      () => withHistory(idle(policy({ consolidateAfter: '5m' })), ['n0'], { changedAtMs: NOW - 5 * MINUTE }),
    ],
  ])('goes despite %s', (_, given) => {
    expect(retired(given())).toEqual(['n0']);
  });

  test('F43: stays for two PDBs on one pod, and names both', () => {
    const input = withFacts(idle(), pdb('first', 'web', 1), pdb('second', 'web', 1));
    expect(blockersOf(input, 'n0', 'Underutilized')).toEqual([
      { code: 'several-pdbs', text: expect.stringContaining('default/first and default/second') },
    ]);
    expect(retired(input)).toEqual([]);
  });

  test('is replaced past its pods’ protection only under a terminationGracePeriod, and never past a bare pod', () => {
    const guarded = withFacts(withPod(idle(), 'web-0', { doNotDisrupt: true }), pdb('web', 'web', 0));
    const hurried = withPool(guarded, (each) => ({
      ...each,
      disruption: { ...each.disruption, terminationGraceMs: HOUR },
    }));
    expect(codes(guarded, 'n0', 'Drifted')).toEqual(['pdb-exhausted', 'pod-do-not-disrupt']);
    expect(codes(hurried, 'n0', 'Drifted')).toEqual([]);
    expect(codes(hurried)).toEqual(['pdb-exhausted', 'pod-do-not-disrupt']);
    expect(codes(withPod(hurried, 'web-0', { owner: undefined }), 'n0', 'Drifted')).toEqual(['bare-pod']);
  });
});

describe('budgets', () => {
  const under = (...budgets: object[]): DisruptionInput => fleet([policy({ budgets })], times(25));
  const allowed = (input: DisruptionInput, reason: RetireReason = 'Empty'): number =>
    allowedDisruptions(input, 'default', reason);

  test('are 10% by default, rounded up, and the tightest holds', () => {
    expect(allowed(fleet([pool()], times(25)))).toBe(3);
    expect(allowed(under({ nodes: '50%' }, { nodes: '4' }))).toBe(4);
  });

  test('count draining, deleting and NotReady nodes once each, and not those that are only tainted', () => {
    let input = withNodes(under({ nodes: '10' }), ['n0', 'n1'], { ready: false });
    input = withNodes(input, ['n1', 'n2'], { deleting: true });
    input = withHistory(input, ['n2', 'n3'], { retiring: { reason: 'Drifted', disrupting: true } });
    input = withHistory(input, ['n4'], { retiring: { reason: 'Drifted', disrupting: false } });
    expect(allowed(input)).toBe(6);
  });

  test('do not grow with the replacements of nodes that are still there', () => {
    const { managed, ...rest } = withNodes(fleet([pool()], times(11)), ['n6', 'n7', 'n8', 'n9', 'n10'], {
      gated: true,
      holding: true,
    });
    const old = [...managed.keys()].filter((name) => !rest.view.node.get(name)?.holding);
    expect(
      allowed(
        withHistory({ ...rest, managed: new Map() }, old, { retiring: { reason: 'Drifted', disrupting: false } }),
      ),
    ).toBe(1);
  });

  test('apply by reason, with expiry and repair under Drifted', () => {
    const input = under({ nodes: '0', reasons: ['Drifted'] }, { nodes: '5' });
    const reasons = ['Empty', 'Underutilized', 'Drifted', 'Expired', 'DaemonSetRepair', 'Interrupted'] as const;
    expect(reasons.map((reason) => allowed(input, reason))).toEqual([5, 5, 0, 0, 0, Infinity]);
  });

  test.each([
    ['0 12 * * *', '1h', 0],
    ['0 11 * * *', '1h', 5],
    ['0 11 * * *', '1h1m', 0],
    ['1 12 * * *', '1h', 5],
    ['0 9 * * sat,sun', '8h', 5],
    ['0 9 * * mon-fri', '8h', 0],
    ['CRON_TZ=America/New_York 0 7 * * *', '1h', 0],
    ['CRON_TZ=America/New_York 0 12 * * *', '1h', 5],
  ])('at noon UTC on a Monday, a freeze from %s for %s leaves %i', (schedule, duration, count) => {
    expect(allowed(under({ nodes: '0', schedule, duration }, { nodes: '5' }))).toBe(count);
  });

  test('allow nothing while a schedule cannot be read', () => {
    const budgets = [
      { nodes: 5, percent: false, reasons: [], window: { cron: 'soon', durationMs: HOUR, timeZone: 'UTC' } },
    ];
    expect(allowed(withPool(under(), (each) => ({ ...each, disruption: { ...each.disruption, budgets } })))).toBe(0);
  });

  test('hold a move to ten waves, and start none while they are used up', () => {
    expect(retired(under({ nodes: '1' }))).toHaveLength(10);
    expect(retired(withNodes(under({ nodes: '1' }), ['n0'], { ready: false }))).toEqual([]);
  });
});

describe('a displaced node', () => {
  test('is tainted, and its pods are pending unless nothing would recreate them', () => {
    const { view } = withPod(fleet([pool(), app('web', 3)], [{ pods: { web: 3 } }]), 'web-0', { owner: undefined });
    const after = displaced(view, ['n0']);
    expect(after.node.get('n0')?.taints).toEqual([RETIRE_TAINT]);
    expect([...after.unbound.keys()].sort()).toEqual(['default/web-1', 'default/web-2']);
    expect(movablePods(view, 'n0').map(({ count }) => count)).toEqual([2]);
  });

  test('is no home even for pods that tolerate everything', () => {
    const input = idle(pool(), { tolerations: [{ operator: 'Exists' }] });
    expect(plan({ ...input, view: displaced(input.view, ['n0']) }).launch).toHaveLength(1);
  });

  test('keeps replicas that must share a zone in that zone', () => {
    const together = required('podAffinity', near('web', LABEL.zone));
    const input = fleet(
      [pool(), app('web', 2, '1', together)],
      [{ zone: B, pods: { web: 2 } }, { type: 'm5.4xlarge' }],
    );
    expect(plan({ ...input, view: displaced(input.view, ['n0']) }).launch.map(({ zone }) => zone)).toEqual([B]);
  });
});
