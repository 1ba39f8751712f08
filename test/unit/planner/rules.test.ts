import { describe, expect, test } from 'vitest';
import { LABEL } from '../../../shared/model/names.ts';
import { daemonSetsFor, liveChecker } from '../../../shared/planner/live-check.ts';
import {
  CLAIM_SPEC,
  daemonSet,
  GP3,
  type Manifest,
  pod,
  podSpec,
  readyNode,
  statefulSet,
} from '../../support/rig-objects.ts';
import {
  A,
  app,
  B,
  byZone,
  C,
  countOf,
  FAMILY,
  inputOf,
  near,
  oneOf,
  placedAll,
  planOf,
  pool,
  poolOf,
  preferred,
  required,
  spread,
  typesOf,
  verdictOf,
} from './kit.ts';

const { zone: ZONE, hostname: HOST } = LABEL;
const TAINT = { key: 'team', value: 'ml', effect: 'NoSchedule' };

function onNodes(...nodeSelectorTerms: object[][]): object {
  const terms = nodeSelectorTerms.map((matchExpressions) => ({ matchExpressions }));
  return {
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } } },
  };
}

/** A full node with one pod on it. */
function runningIn(zone: string, name: string, spec: object = {}, index = 0): Manifest[] {
  const nodeName = `${name}-${zone}-${index}`;
  return [
    readyNode(nodeName, { cpu: '1' }, { [ZONE]: zone }),
    pod(nodeName, podSpec({ cpu: '1' }, { nodeName, ...spec }), { app: name }),
  ];
}

describe('node labels', () => {
  test.each([
    [{ key: 'karpenter.k8s.aws/instance-cpu', operator: 'Gt', values: ['4'] }, 'm5.2xlarge'],
    [{ key: 'karpenter.k8s.aws/instance-size', operator: 'NotIn', values: ['large'] }, 'm5.xlarge'],
    [{ key: 'karpenter.k8s.aws/instance-local-nvme', operator: 'Exists' }, 'm5d.large'],
    [{ key: 'example.com/unknown', operator: 'DoesNotExist' }, 'm5.large'],
    [oneOf('beta.kubernetes.io/instance-type', 'm5.4xlarge'), 'm5.4xlarge'],
  ])('%j selects %s', (requirement, type) => {
    const both = pool('default', { requires: [oneOf(FAMILY, 'm5', 'm5d')] });
    expect(typesOf(placedAll(both, app('web', 1, '1', onNodes([requirement]))))).toEqual([type]);
  });

  test('any one term is enough', () => {
    expect(
      byZone(placedAll(pool(), app('web', 1, '1', onNodes([oneOf(ZONE, 'us-east-1f')], [oneOf(ZONE, C)])))),
    ).toEqual({ [C]: 1 });
  });

  test('a label that the pool leaves open takes the value that the pod names', () => {
    const open = pool('default', { requires: [{ key: 'tenant', operator: 'Exists' }] });
    const tenants = Array.from({ length: 20 }, (_, index) =>
      app(`t${index}`, 1, '100m', { nodeSelector: { tenant: `t${index}` } }),
    );
    expect(new Set(placedAll(open, ...tenants).launch.map(({ chosenLabels }) => chosenLabels.tenant)).size).toBe(20);
  });

  test('an impossible preference does not take the lighter ones with it', () => {
    const wishes = [oneOf(ZONE, 'us-east-1f'), oneOf(ZONE, C), oneOf(ZONE, B)].map((each, index) => ({
      weight: 90 - index,
      preference: { matchExpressions: [each] },
    }));
    const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: wishes } };
    expect(byZone(placedAll(pool(), app('web', 2, '1', { affinity })))).toEqual({ [C]: 2 });
  });
});

describe('taints', () => {
  test('keep out the pods that do not tolerate them', () => {
    const tainted = pool('default', { taints: [TAINT] });
    expect(verdictOf(planOf(tainted, app('web', 1))).code).toBe('taint');
    expect(placedAll(tainted, app('web', 1, '1', { tolerations: [TAINT] })).launch).toHaveLength(1);
  });

  test('PreferNoSchedule comes before pool weight, and is tolerated when nothing else is left', () => {
    const soft = pool('soft', { weight: 50, taints: [{ ...TAINT, effect: 'PreferNoSchedule' }] });
    expect(placedAll(soft, pool(), app('web', 1)).launch).toMatchObject([{ pool: 'default' }]);
    expect(placedAll(soft, app('web', 1)).launch).toMatchObject([{ pool: 'soft' }]);
  });
});

describe('host ports', () => {
  const listening = (name: string, replicas: number, port: object): Manifest =>
    app(name, replicas, '1', {
      containers: [{ name: 'c', image: 'i', ports: [{ containerPort: 80, hostPort: 80, ...port }] }],
    });

  test.each([
    [{}, {}, 2],
    [{}, { protocol: 'UDP' }, 1],
    [{ hostIP: '127.0.0.1' }, { hostIP: '127.0.0.2' }, 1],
    [{ hostIP: '127.0.0.1' }, {}, 2],
  ])('%j and %j need %i nodes', (one, other, nodes) => {
    expect(placedAll(pool(), listening('a', 1, one), listening('b', 1, other)).launch).toHaveLength(nodes);
  });

  test('an open node takes one replica', () => {
    const { launch, place } = placedAll(pool(), listening('a', 3, {}), readyNode('n', { cpu: '8' }));
    expect([launch.length, place.length]).toEqual([2, 1]);
  });
});

describe('pod anti-affinity', () => {
  test('over zones leaves the fourth replica waiting', () => {
    const planned = planOf(pool(), app('db', 4, '1', required('podAntiAffinity', near('db', ZONE))));
    expect(byZone(planned)).toEqual({ [A]: 1, [B]: 1, [C]: 1 });
    expect(verdictOf(planned)).toMatchObject({ code: 'pod-anti-affinity', state: 'waiting' });
  });

  test('that is only preferred leaves the zones even', () => {
    expect(
      Object.values(byZone(placedAll(pool(), app('db', 9, '1', preferred('podAntiAffinity', near('db', ZONE)))))),
    ).toEqual([3, 3, 3]);
  });

  test('of a running pod binds newcomers', () => {
    const hermits = [A, B].flatMap((zone) => runningIn(zone, 'hermit', required('podAntiAffinity', near('web', ZONE))));
    expect(byZone(placedAll(pool(), ...hermits, app('web', 4)))).toEqual({ [C]: 4 });
  });

  test.each([HOST, ZONE])('of a pending pod keeps it apart from other pending pods by %s', (key) => {
    const { launch } = placedAll(
      pool(),
      app('web', 3, '100m'),
      app('hermit', 3, '100m', required('podAntiAffinity', near('web', key))),
    );
    expect(launch.map(({ reservations }) => reservations.length)).toEqual([1, 1]);
  });

  test('of a running pod opens the other values of a custom label', () => {
    const resident = pod(
      'hermit',
      podSpec({ cpu: '1' }, { nodeName: 'n', ...required('podAntiAffinity', near('web', 'tier')) }),
    );
    const tiers = pool('default', { requires: [oneOf('tier', 'gold', 'silver')] });
    const { launch } = placedAll(tiers, readyNode('n', { cpu: '1' }, { tier: 'gold' }), resident, app('web', 1));
    expect(launch).toMatchObject([{ chosenLabels: { tier: 'silver' } }]);
  });

  test('reaches another namespace only through its selector', () => {
    const [node, resident] = runningIn(A, 'db') as [Manifest, Manifest];
    const cluster = [
      pool('default', { requires: [oneOf(ZONE, A)] }),
      node,
      { ...resident, metadata: { ...resident.metadata, namespace: 'data' } },
    ];
    const avoiding = (extra: object): Manifest =>
      app('web', 1, '1', required('podAntiAffinity', near('db', ZONE, extra)));
    expect(placedAll(...cluster, avoiding({})).launch).toHaveLength(1);
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': 'data' } };
    expect(verdictOf(planOf(...cluster, avoiding({ namespaceSelector }))).code).toBe('pod-anti-affinity');
  });

  test('to a DaemonSet rules out every node that will run it', () => {
    const planned = planOf(
      pool(),
      daemonSet('logs', podSpec({}), 'default'),
      app('web', 1, '1', required('podAntiAffinity', near('logs', HOST))),
    );
    expect(verdictOf(planned)).toMatchObject({ code: 'pod-anti-affinity', state: 'quarantined' });
  });
});

describe('pod affinity', () => {
  test('follows a running pod to its zone', () => {
    expect(
      byZone(placedAll(pool(), ...runningIn(B, 'db'), app('web', 3, '1', required('podAffinity', near('db', ZONE))))),
    ).toEqual({ [B]: 3 });
  });

  test('to itself keeps a workload in one zone', () => {
    expect(
      Object.values(
        byZone(placedAll(poolOf('m5.large'), app('mpi', 5, '1', required('podAffinity', near('mpi', ZONE))))),
      ),
    ).toEqual([5]);
  });

  test('draws a pending pod to the zone that its follower needs', () => {
    const web = app('web', 2, '1', { nodeSelector: { [ZONE]: C }, ...required('podAffinity', near('db', ZONE)) });
    expect(byZone(placedAll(pool(), app('db', 1), web))).toEqual({ [C]: 3 });
  });

  test('to itself on a host puts a workload on one node', () => {
    expect(typesOf(placedAll(pool(), app('mpi', 30, '1', required('podAffinity', near('mpi', HOST)))))).toEqual([
      'm5.8xlarge',
    ]);
  });

  test('pairs each web server with a cache, one pair to a node', () => {
    const apart = (name: string): object => required('podAntiAffinity', near(name, HOST)).affinity;
    const web = app('web', 3, '1', {
      affinity: { ...apart('web'), ...required('podAffinity', near('cache', HOST)).affinity },
    });
    const { launch } = placedAll(pool(), web, app('cache', 3, '500m', { affinity: apart('cache') }));
    expect(launch.map(({ instanceType, reservations }) => [instanceType, countOf(reservations)])).toEqual(
      Array(3).fill(['m5.large', 2]),
    );
  });

  test('shares few leaders out among many followers', () => {
    const web = app('web', 150, '1', required('podAffinity', near('cache', HOST)));
    expect(placedAll(pool(), web, app('cache', 2)).launch).toHaveLength(2);
  });

  test('among peers that cannot all be together still places one', () => {
    const affinity = {
      ...required('podAffinity', near('db', HOST)).affinity,
      ...required('podAntiAffinity', near('db', ZONE)).affinity,
    };
    expect(planOf(pool(), GP3, statefulSet('db', 2, 1, podSpec({ cpu: '1' }, { affinity }))).launch).toHaveLength(1);
  });

  test('is met by a DaemonSet pod that the node will run', () => {
    const web = app('web', 3, '1', required('podAffinity', near('logs', HOST)));
    expect(typesOf(placedAll(pool(), daemonSet('logs', podSpec({}), 'default'), web))).toEqual(['m5.xlarge']);
  });

  test('to a pod that does not exist launches nothing', () => {
    const planned = planOf(pool(), app('web', 1, '1', required('podAffinity', near('db', ZONE))));
    expect(planned.launch).toEqual([]);
    expect(verdictOf(planned)).toMatchObject({ code: 'pod-affinity', state: 'waiting' });
  });
});

describe('topology spread', () => {
  test('counts the pods that run already', () => {
    const running = [...runningIn(A, 'web'), ...runningIn(A, 'web', {}, 1), ...runningIn(B, 'web')];
    expect(byZone(placedAll(pool(), ...running, app('web', 3, '1', spread('web', ZONE))))).toEqual({ [B]: 1, [C]: 2 });
  });

  test('uses the room of open nodes as the other zones catch up', () => {
    const nodes = [
      readyNode('a', { cpu: '8' }, { [ZONE]: A }),
      readyNode('b', { cpu: '8' }, { [ZONE]: B }),
      ...runningIn(C, 'other'),
    ];
    expect(byZone(placedAll(pool(), ...nodes, app('web', 12, '1', spread('web', ZONE))))).toEqual({ [C]: 4 });
  });

  test('is held back by a domain in which nothing can be launched, unless taints are honoured', () => {
    const foreign = readyNode('f', { cpu: '1' }, { [ZONE]: 'us-east-1f' }, { taints: [TAINT] });
    const verdict = verdictOf(planOf(pool(), foreign, app('web', 6, '1', spread('web', ZONE))));
    expect(countOf(verdict.pods)).toBe(3);
    expect(verdict.explain()).toContain('us-east-1f has 0');
    placedAll(pool(), foreign, app('web', 6, '1', spread('web', ZONE, { nodeTaintsPolicy: 'Honor' })));
  });

  test('minds a domain that a node for other pods opens', () => {
    const far = pool('far', { taints: [TAINT], requires: [oneOf(ZONE, 'us-east-1f')], labels: { far: 'yes' } });
    const other = app('other', 1, '1', { tolerations: [TAINT], nodeSelector: { far: 'yes' } });
    expect(countOf(verdictOf(planOf(pool(), far, other, app('web', 6, '1', spread('web', ZONE)))).pods)).toBe(3);
  });

  test('on an open node minds a domain that the same plan opens', () => {
    const other = app('other', 1, '1', { nodeSelector: { [ZONE]: B } });
    const planned = placedAll(
      pool(),
      readyNode('a', { cpu: '8' }, { [ZONE]: A }),
      other,
      app('web', 2, '100m', spread('web', ZONE)),
    );
    expect(planned.place.map(({ reservations }) => countOf(reservations))).toEqual([1]);
  });

  test('counts the DaemonSet pods that new nodes will run', () => {
    const everyApp = {
      labelSelector: { matchExpressions: [{ key: 'app', operator: 'Exists' }] },
      maxSkew: 2,
      minDomains: 2,
    };
    const planned = planOf(
      pool(),
      daemonSet('logs', podSpec({}), 'default'),
      app('web', 2, '100m', spread('web', LABEL.arch, everyApp)),
    );
    expect(countOf(verdictOf(planned).pods)).toBe(1);
  });

  test('with minDomains above the number of zones stops at the skew', () => {
    expect(byZone(planOf(pool(), app('web', 9, '1', spread('web', ZONE, { minDomains: 4, maxSkew: 2 }))))).toEqual({
      [A]: 2,
      [B]: 2,
      [C]: 2,
    });
  });

  test('over a custom label sets the ratio of spot to on-demand', () => {
    const spot = pool('spot', { requires: [oneOf(LABEL.capacityType, 'spot'), oneOf('capacity-spread', '2', '3')] });
    const steady = pool('steady', { requires: [oneOf('capacity-spread', '1')] });
    const { launch } = placedAll(spot, steady, app('web', 9, '1', spread('web', 'capacity-spread')));
    expect(countOf(launch.filter((node) => node.pool === 'spot').flatMap((node) => node.reservations))).toBe(6);
  });

  test('gives the cheaper domain all that the skew allows', () => {
    const both = pool('default', { requires: [oneOf(LABEL.capacityType, 'spot', 'on-demand')] });
    const { launch } = placedAll(both, app('web', 10, '1', spread('web', LABEL.capacityType, { maxSkew: 4 })));
    expect(countOf(launch.filter((node) => node.capacityType === 'spot').flatMap((node) => node.reservations))).toBe(7);
  });

  test('over hosts puts at most the skew on a new node', () => {
    const { launch } = placedAll(pool(), app('web', 6, '100m', spread('web', HOST, { maxSkew: 2 })));
    expect(launch.map(({ reservations }) => countOf(reservations))).toEqual([2, 2, 2]);
  });

  test('stays even under a limit', () => {
    const planned = planOf(pool('default', { limits: { cpu: '48' } }), app('web', 90, '1', spread('web', ZONE)));
    expect(verdictOf(planned).code).toBe('pool-limit');
    expect(countOf(verdictOf(planned).pods)).toBeLessThanOrEqual(48);
  });

  test('over a label that no pool has is quarantined', () => {
    expect(verdictOf(planOf(pool(), app('web', 2, '1', spread('web', 'rack'))))).toMatchObject({
      code: 'topology-spread',
      state: 'quarantined',
    });
  });

  test('pods without rules end up in every zone', () => {
    expect(byZone(placedAll(poolOf('m5.large'), app('web', 6, '1500m')))).toEqual({ [A]: 2, [B]: 2, [C]: 2 });
  });
});

describe('volumes', () => {
  const claim = (spec: object): Manifest => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'data', namespace: 'default' },
    spec: { ...CLAIM_SPEC, ...spec },
  });
  const mounting = { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }] };
  const volumeIn = (zone: string): Manifest[] => {
    const nodeAffinity = {
      required: { nodeSelectorTerms: [{ matchExpressions: [oneOf('topology.ebs.csi.aws.com/zone', zone)] }] },
    };
    const spec = { csi: { driver: 'ebs.csi.aws.com', volumeHandle: 'vol-1' }, nodeAffinity };
    return [
      { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'pv' }, spec },
      claim({ volumeName: 'pv' }),
    ];
  };

  test('a bound volume decides the zone', () => {
    expect(byZone(placedAll(pool(), ...volumeIn(C), app('db', 1, '1', mounting)))).toEqual({ [C]: 1 });
  });

  test('a volume outside the pool is explained, with the zone to add', () => {
    const verdict = verdictOf(planOf(pool(), ...volumeIn('us-east-1d'), app('db', 1, '1', mounting)));
    expect(verdict.code).toBe('volume-zone');
    expect(verdict.explain()).toMatch(/add us-east-1d to pool default +-> m5.large/);
  });

  test('allowed topologies decide the zone of a volume that is yet to be made', () => {
    const storage = { ...GP3, allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: [B] }] }] };
    expect(byZone(placedAll(pool(), storage, statefulSet('db', 3, 1, podSpec({ cpu: '1' }))))).toEqual({ [B]: 3 });
  });

  test('pods that share a volume that is yet to be made share a zone', () => {
    expect(
      Object.values(byZone(placedAll(poolOf('m5.large'), GP3, claim({}), app('db', 3, '1500m', mounting)))),
    ).toEqual([3]);
  });

  test('a claim that binds immediately is waited for', () => {
    const planned = planOf(pool(), { ...GP3, volumeBindingMode: 'Immediate' }, claim({}), app('db', 1, '1', mounting));
    expect(verdictOf(planned)).toMatchObject({ code: 'claim-unbound', state: 'waiting' });
  });

  test('generic ephemeral volumes take attachment slots', () => {
    const volumes = [{ name: 'v', ephemeral: { volumeClaimTemplate: { spec: CLAIM_SPEC } } }];
    expect(placedAll(poolOf('m5.large'), GP3, app('job', 25, '10m', { volumes })).launch).toHaveLength(2);
  });
});

describe('the live check', () => {
  const gate = { taints: [{ key: 'joinery.dev/gated', effect: 'NoSchedule' }] };

  test('looks past the gate, keeps room for DaemonSets, and counts what was assumed', () => {
    const { view } = inputOf([
      readyNode('n', { cpu: '2' }, {}, gate),
      daemonSet('logs', podSpec({ cpu: '500m' })),
      app('web', 2),
    ]);
    const checker = liveChecker(view);
    expect(checker.refusal('default/web-0', 'n')).toBeUndefined();
    checker.assume('default/web-0', 'n');
    expect(checker.refusal('default/web-1', 'n')).toBe('resources: 500m cpu is free; the pod asks for 1000m');
  });

  test("refuses an operator's cordon", () => {
    const { view } = inputOf([readyNode('n', { cpu: '2' }, {}, { unschedulable: true }), app('web', 1)]);
    expect(liveChecker(view).refusal('default/web-0', 'n')).toMatch(/^taint: /);
  });

  test('lists the DaemonSets that belong on a node', () => {
    const { view } = inputOf([
      daemonSet('all', podSpec({}, { tolerations: [{ operator: 'Exists' }] })),
      daemonSet('plain', podSpec({})),
    ]);
    expect(daemonSetsFor(view, {}, [{ key: 'gpu', effect: 'NoSchedule' }])).toEqual(['DaemonSet/kube-system/all']);
  });
});
