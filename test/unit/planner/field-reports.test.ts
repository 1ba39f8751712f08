import { expect, test } from 'vitest';
import { sum } from '../../../shared/model/collections.ts';
import { LABEL } from '../../../shared/model/names.ts';
import { eventualLabels } from '../../../shared/planner/node-model.ts';
import { plan } from '../../../shared/planner/plan.ts';
import { poolReports } from '../../../shared/planner/pools.ts';
import { daemonSet, GP3, type Manifest, pod, podSpec, readyNode, statefulSet } from '../../support/rig-objects.ts';
import {
  A,
  app,
  asIncoming,
  B,
  byZone,
  C,
  catalog,
  countOf,
  FAMILY,
  inputOf,
  near,
  nodeClass,
  oneOf,
  overlay,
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

function agent(name: string, cpu: string, spec: object = {}): Manifest {
  return daemonSet(name, podSpec({ cpu }, spec));
}

function joined(name: string, type: string, allocatable: Record<string, string>): Manifest {
  const labels = { [LABEL.pool]: 'default', [LABEL.instanceType]: type, [LABEL.zone]: A };
  return readyNode(name, allocatable, labels, { unschedulable: true });
}

test('a node is sized for its DaemonSets as well as its pods', () => {
  expect(typesOf(placedAll(pool(), app('web', 1, '1800m')))).toEqual(['m5.large']);
  expect(typesOf(placedAll(pool(), app('web', 1, '1800m'), agent('logs', '200m')))).toEqual(['m5.xlarge']);
});

test('each variant of a DaemonSet is charged only to the sizes that it selects', () => {
  const sized = (size: string, cpu: string): Manifest =>
    agent(size, cpu, { nodeSelector: { 'karpenter.k8s.aws/instance-size': size } });
  expect(typesOf(placedAll(pool(), app('web', 1, '1700m'), sized('large', '200m'), sized('xlarge', '900m')))).toEqual([
    'm5.large',
  ]);
});

test('a DaemonSet that selects a label set after boot is counted', () => {
  const late = agent('late', '500m', { nodeSelector: { [LABEL.initialized]: 'true' } });
  expect(typesOf(placedAll(pool(), app('web', 1, '1800m'), late))).toEqual(['m5.xlarge']);
});

function daemonPod(owner: string, nodeName: string, cpu: string): Manifest {
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: owner, uid: 'u', controller: true }];
  const nodeSelectorTerms = [{ matchFields: [oneOf('metadata.name', nodeName)] }];
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  const metadata = { name: `${owner}-x`, namespace: 'kube-system', labels: { app: owner }, ownerReferences };
  return { ...pod('', podSpec({ cpu }, { nodeName, affinity })), metadata };
}

test("a DaemonSet's placement comes from its template, not from a live pod", () => {
  const elsewhere = [readyNode('old', { cpu: '1' }, { team: 'other' }), daemonPod('other', 'old', '900m')];
  const other = agent('other', '900m', { nodeSelector: { team: 'other' } });
  expect(typesOf(placedAll(pool(), app('web', 1, '1800m'), other, ...elsewhere))).toEqual(['m5.large']);
});

test("a DaemonSet's requests are those that its pods were admitted with", () => {
  const live = [readyNode('old', { cpu: '1' }), daemonPod('logs', 'old', '900m')];
  expect(typesOf(placedAll(pool(), app('web', 1, '1800m'), agent('logs', '10m'), ...live))).toEqual(['m5.xlarge']);
});

test("a LimitRange fills in a DaemonSet's missing requests", () => {
  const limits = [{ type: 'Container', defaultRequest: { cpu: '500m' } }];
  const range = {
    apiVersion: 'v1',
    kind: 'LimitRange',
    metadata: { name: 'r', namespace: 'kube-system' },
    spec: { limits },
  };
  expect(typesOf(placedAll(pool(), app('web', 1, '1800m'), range, daemonSet('bare', podSpec({}))))).toEqual([
    'm5.xlarge',
  ]);
});

test('a limit without a request counts as the request', () => {
  const capped = daemonSet('capped', {
    containers: [{ name: 'c', image: 'i', resources: { limits: { cpu: '500m' } } }],
  });
  expect(typesOf(placedAll(pool(), app('web', 1, '1800m'), capped))).toEqual(['m5.xlarge']);
});

test('a host port that a DaemonSet takes gets no node, and the clash is named', () => {
  const listening = { containers: [{ name: 'c', image: 'i', ports: [{ containerPort: 80, hostPort: 8080 }] }] };
  const planned = planOf(pool(), app('edge', 1, '1', listening), daemonSet('ingress', listening));
  expect(planned.launch).toEqual([]);
  expect(verdictOf(planned).explain()).toContain('DaemonSet kube-system/ingress takes 8080/TCP');
});

test('a pod with many volumes gets a type that can attach them, or none', () => {
  const db = statefulSet('db', 1, 28, podSpec({ cpu: '1' }));
  expect(typesOf(placedAll(pool('default', { requires: [oneOf(FAMILY, 'm5', 'm7i')] }), GP3, db))).toEqual([
    'm7i.large',
  ]);
  expect(verdictOf(planOf(pool(), GP3, db))).toMatchObject({ code: 'volume-limit', state: 'quarantined' });
});

test("a CSINode's limit is honoured on its node and expected of new ones", () => {
  const nodes = ['a', 'b', 'c'].flatMap((name): Manifest[] => [
    readyNode(name, { cpu: '8' }, { [LABEL.pool]: 'default', [LABEL.instanceType]: 'm5.2xlarge' }),
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'CSINode',
      metadata: { name },
      spec: { drivers: [{ name: 'ebs.csi.aws.com', nodeID: name, allocatable: { count: 5 } }] },
    },
  ]);
  const { launch, place } = placedAll(pool(), GP3, statefulSet('db', 21, 1, podSpec({ cpu: '10m' })), ...nodes);
  expect(place.map(({ reservations }) => countOf(reservations))).toEqual([5, 5, 5]);
  expect(launch).toHaveLength(2);
});

test('a joined node with less memory than predicted corrects the prediction', () => {
  const demand = [
    poolOf('c5.large', 'c5.xlarge'),
    app('web', 1, { cpu: '1600m', memory: '3000Mi' }),
    daemonSet('logs', podSpec({ memory: '100Mi' })),
  ];
  expect(typesOf(placedAll(...demand))).toEqual(['c5.large']);
  expect(typesOf(placedAll(...demand, joined('seen', 'c5.large', { cpu: '1930m', memory: '3033Mi' })))).toEqual([
    'c5.xlarge',
  ]);
});

test('a joined node with more memory than predicted saves a node', () => {
  const demand = [poolOf('i4i.32xlarge'), app('db', 4, { cpu: '31', memory: '240954Mi' })];
  expect(plan(inputOf(demand)).launch).toHaveLength(2);
  const seen = joined('seen', 'i4i.32xlarge', { cpu: '127610m', memory: '1007423Mi' });
  expect(plan(inputOf([...demand, seen])).launch).toHaveLength(1);
});

test("a request for all of an instance store's raw size gets no node", () => {
  const cluster = [nodeClass('default', { instanceStorePolicy: 'RAID0' }), poolOf('r5d.4xlarge')];
  const asking = (size: string): Manifest => app('scratch', 1, { 'ephemeral-storage': size });
  expect(verdictOf(planOf(...cluster, asking('538500M'))).code).toBe('resources');
  expect(placedAll(...cluster, asking('500G')).launch).toHaveLength(1);
});

test('huge pages that an overlay declares are offered, and come out of memory', () => {
  const pages = overlay('pages', { requirements: [oneOf(FAMILY, 'm5')], capacity: { 'hugepages-2Mi': '4Gi' } });
  const resources = { requests: { memory: '4Gi' }, limits: { 'hugepages-2Mi': '4Gi' } };
  const dpdk = app('dpdk', 1, '1', { containers: [{ name: 'c', image: 'i', resources }] });
  expect(verdictOf(planOf(pool(), dpdk)).explain()).toContain('a NodeOverlay can declare it');
  expect(typesOf(plan(inputOf([pool(), dpdk, pages])))).toEqual(['m5.xlarge']);
});

test('a pool label that the kubelet may not set is still among the labels that its nodes end up with', () => {
  const labels = { 'kops.k8s.io/instancegroup': 'web' };
  const input = inputOf([pool('default', { labels }), app('web', 1, '1', { nodeSelector: labels })]);
  expect(plan(input).launch.map((node) => eventualLabels(input.view, catalog, node))).toMatchObject([labels]);
});

test('a claim on a missing StorageClass gets no node, and the class is named', () => {
  const planned = planOf(pool(), statefulSet('db', 1, 1, podSpec({ cpu: '1' })));
  expect(planned.launch).toEqual([]);
  expect(verdictOf(planned).explain()).toContain('StorageClass gp3, which does not exist');
});

test('gated pods are not demand', () => {
  const planned = planOf(pool(), app('queued', 3, '1', { schedulingGates: [{ name: 'example.com/quota' }] }));
  expect(planned.launch).toEqual([]);
  expect(verdictOf(planned)).toMatchObject({ code: 'scheduling-gate', state: 'waiting' });
});

test.each([
  ['matches no pool', { nodeSelector: { team: 'nobody' } }],
  ['names a deleted claim', { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'gone' } }] }],
])('a pod that %s fails alone', (_, spec) => {
  const planned = planOf(pool(), app('web', 9), app('stuck', 2, '1', spec));
  expect(planned.launch).toEqual(placedAll(pool(), app('web', 9)).launch);
  expect(verdictOf(planned).workload).toBe('Deployment/default/stuck');
});

test('a pool whose subnet selector matches nothing fails alone', () => {
  const broken = [
    pool('broken', { className: 'empty', weight: 100 }),
    { ...nodeClass('empty'), status: { subnets: [] } },
  ];
  const input = inputOf([
    pool(),
    app('web', 9),
    overlay('cheap', { requirements: [], priceAdjustment: '-10%' }),
    ...broken,
  ]);
  expect(new Set(plan(input).launch.map((node) => node.pool))).toEqual(new Set(['default']));
  expect(poolReports(input).map(({ problem }) => problem)).toEqual([
    'class empty of pool broken selects no subnet',
    undefined,
  ]);
});

test("a subnet outside the pool's zones is named, and resources are not blamed", () => {
  const outside = { ...nodeClass(), status: { subnets: [{ id: 'subnet-d', zone: 'us-east-1d' }] } };
  const verdict = verdictOf(planOf(pool(), outside, app('web', 1)));
  expect(verdict.code).toBe('subnet-zone');
  expect(verdict.explain()).toContain('has subnets only in us-east-1d');
});

test('a pool at its limit names the limit and what is left', () => {
  const verdict = verdictOf(planOf(pool('default', { limits: { cpu: '18' } }), app('web', 6, '3500m')));
  expect(verdict).toMatchObject({ code: 'pool-limit', state: 'waiting' });
  expect(verdict.explain()).toContain('pool default has 2 left of its cpu limit of 18');
});

test("another pool's values are no spread domains", () => {
  const pools = [pool('a', { labels: { team: 'a', cell: '1' } }), pool('b', { labels: { team: 'b', cell: '2' } })];
  const web = app('web', 5, '1', { nodeSelector: { team: 'a' }, ...spread('web', 'cell') });
  expect(
    countOf(
      placedAll(...pools, web, app('other', 1, '1', { nodeSelector: { team: 'b' } })).launch.flatMap(
        (node) => node.reservations,
      ),
      'web',
    ),
  ).toBe(5);
});

test('a preference for a node each is met while it can be, and given up before pods are left pending', () => {
  const web = app('web', 6, '500m', spread('web', LABEL.hostname, { whenUnsatisfiable: 'ScheduleAnyway' }));
  expect(placedAll(pool(), web).launch).toHaveLength(6);
  expect(placedAll(pool('default', { limits: { nodes: 1 } }), web).launch).toHaveLength(1);
  expect(placedAll(pool(), web, readyNode('roomy', { cpu: '8' })).launch).toEqual([]);
});

test('a draining node still counts as a spread domain', () => {
  const running = ['a', 'b'].map((nodeName) =>
    pod(`web-${nodeName}`, podSpec({ cpu: '1' }, { nodeName }), { app: 'web' }),
  );
  const nodes = [readyNode('a', { cpu: '8' }), readyNode('b', { cpu: '8' })];
  const pending = pod('web-c', podSpec({ cpu: '1' }, spread('web', LABEL.hostname)), { app: 'web' });
  expect(placedAll(pool(), ...nodes, ...running, pending).launch).toHaveLength(0);
  expect(
    placedAll(pool(), ...nodes, ...running, pending, readyNode('c', { cpu: '8' }, {}, { unschedulable: true })).launch,
  ).toHaveLength(1);
});

test('a node limit is charged for each planned and each booting node', () => {
  const solo = (replicas: number): Manifest[] => [
    pool('default', { limits: { nodes: 5 } }),
    app('solo', replicas, '1', required('podAntiAffinity', near('solo', LABEL.hostname))),
  ];
  const incoming = asIncoming(placedAll(...solo(3)));
  const planned = plan(inputOf(solo(9), { incoming }));
  expect(planned.launch).toHaveLength(2);
  expect(countOf(verdictOf(planned).pods)).toBe(4);
});

test('a pool that is out of stock falls back to the next in the same plan', () => {
  const pools = [
    pool('spot', { weight: 100, requires: [oneOf(LABEL.capacityType, 'spot')] }),
    pool('steady', { weight: 10 }),
  ];
  const holds = [{ capacityType: 'spot', newNodes: 0, code: 'no-capacity', reason: 'No spot.' } as const];
  expect(plan(inputOf([...pools, app('web', 1)])).launch).toMatchObject([{ pool: 'spot' }]);
  expect(plan(inputOf([...pools, app('web', 1)], { holds })).launch).toMatchObject([{ pool: 'steady' }]);
});

test('a nearly full subnet is passed over, and its addresses are never overdrawn', () => {
  const withFree = (...free: number[]): ReturnType<typeof plan> => {
    const subnets = [A, B, C].map((zone, index) => ({ id: `subnet-${index}`, zone, freeAddresses: free[index] ?? 0 }));
    return plan(
      inputOf([poolOf('m5.large'), app('web', 9, '1500m')], { classStatus: new Map([['default', { subnets }]]) }),
    );
  };
  expect(Object.keys(byZone(withFree(5, 1000, 1000))).sort()).toEqual([B, C]);
  const short = withFree(45, 0, 0);
  expect(byZone(short)).toEqual({ [A]: 2 });
  expect(verdictOf(short)).toMatchObject({ code: 'subnet-addresses', state: 'waiting' });
});

test('a subnet with addresses for a node but not for its pods is named', () => {
  const classStatus = new Map([['default', { subnets: [{ id: 'subnet-a', zone: A, freeAddresses: 25 }] }]]);
  expect(verdictOf(plan(inputOf([poolOf('m5.large'), app('web', 25, '10m')], { classStatus }))).code).toBe(
    'subnet-addresses',
  );
});

test('40,000 pods get their nodes in one plan, whose size follows the nodes and shapes', () => {
  const apps = Array.from({ length: 4 }, (_, index) =>
    app(`web${index}`, 10_000, `${200 + 100 * index}m`, preferred('podAntiAffinity', near(`web${index}`, LABEL.zone))),
  );
  const { launch, unplaced } = plan(inputOf([pool(), ...apps]));
  expect(unplaced).toEqual([]);
  expect(sum(launch, ({ reservations }) => countOf(reservations))).toBe(40_000);
  expect(Math.max(...launch.map(({ reservations }) => reservations.length))).toBeLessThanOrEqual(4);
});
