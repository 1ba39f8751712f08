import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { RESOURCES } from '../../../agent/kube/resources.ts';
import type { Volume } from '../../../local/cluster/objects.ts';
import { LABEL } from '../../../shared/model/names.ts';
import {
  CLAIM_SPEC,
  deployment,
  GP3,
  type Manifest,
  pod,
  podSpec,
  readyNode,
  statefulSet,
} from '../../support/rig-objects.ts';
import { type SimulatedRig, simulatedRig } from '../../support/rig-simulated.ts';

const ONE_CPU = podSpec({ cpu: '1' });
const inZone = (name: string, zone: string, cpu = '4'): Manifest => readyNode(name, { cpu }, { [LABEL.zone]: zone });
const term = (app: string, topologyKey: string): object => ({ labelSelector: { matchLabels: { app } }, topologyKey });
const affinity = (kind: string, required: object): object =>
  podSpec({}, { affinity: { [kind]: { requiredDuringSchedulingIgnoredDuringExecution: [required] } } });
const homes = (rig: SimulatedRig, prefix: string): (string | undefined)[] =>
  rig
    .pods(prefix)
    .map(({ spec }) => spec.nodeName)
    .sort();
const podRef = (name: string) => ({ resource: RESOURCES.pods, namespace: 'default', name });

describe('filters', () => {
  const port = { containers: [{ name: 'main', ports: [{ containerPort: 80, hostPort: 80 }] }] };
  const claiming = (claimName: string): object =>
    podSpec({}, { volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
  const claim = (spec: object): object => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'data' },
    spec,
  });
  const elsewhere = [{ matchLabelExpressions: [{ key: LABEL.zone, values: ['b'] }] }];
  const node = inZone('node', 'a');

  test.each<[string, object[], object]>([
    ['1 Insufficient cpu, 1 Insufficient memory', [node], podSpec({ cpu: '5', memory: '17Gi' })],
    ['1 Insufficient nvidia.com/gpu', [node], podSpec({ 'nvidia.com/gpu': '1' })],
    ['1 Too many pods', [readyNode('node', { cpu: '4', pods: '1' }), pod('first', ONE_CPU)], ONE_CPU],
    ['1 node(s) were unschedulable', [readyNode('node', { cpu: '4' }, {}, { unschedulable: true })], ONE_CPU],
    [
      '1 node(s) had untolerated taint {a: b}',
      [readyNode('node', { cpu: '4' }, {}, { taints: [{ key: 'a', value: 'b', effect: 'NoExecute' }] })],
      ONE_CPU,
    ],
    ["1 node(s) didn't match Pod's node affinity/selector", [node], podSpec({}, { nodeSelector: { a: 'b' } })],
    ["1 node(s) didn't have free ports for the requested pod ports", [node, pod('first', port)], port],
    ["1 node(s) didn't match pod affinity rules", [node], affinity('podAffinity', term('db', LABEL.zone))],
    [
      "1 node(s) didn't match pod anti-affinity rules",
      [node, pod('first', ONE_CPU, { app: 'db' })],
      affinity('podAntiAffinity', term('db', LABEL.zone)),
    ],
    [
      "1 node(s) didn't satisfy existing pods anti-affinity rules",
      [node, pod('first', affinity('podAntiAffinity', term('web', LABEL.hostname)))],
      ONE_CPU,
    ],
    [
      "1 node(s) didn't match pod topology spread constraints (missing required label)",
      [node],
      podSpec(
        {},
        { topologySpreadConstraints: [{ ...term('web', 'rack'), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }] },
      ),
    ],
    ['persistentvolumeclaim "data" not found', [node], claiming('data')],
    ['pod has unbound immediate PersistentVolumeClaims', [node, claim(CLAIM_SPEC)], claiming('data')],
    [
      "1 node(s) didn't find available persistent volumes to bind",
      [node, { ...GP3, allowedTopologies: elsewhere }, claim(CLAIM_SPEC)],
      claiming('data'),
    ],
  ])('%s', async (reasons, objects, spec) => {
    const rig = simulatedRig();
    await rig.settle(...objects);
    await rig.settle(pod('it', spec, { app: 'web' }));
    expect(rig.outcome('it')).toBe(`0/1 nodes are available: ${reasons}.`);
  });

  test('a zone with a node that is closed still counts for spread', async () => {
    const rig = simulatedRig();
    const topologySpreadConstraints = [{ ...term('web', LABEL.zone), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }];
    await rig.settle(
      inZone('a', 'a'),
      inZone('b', 'b', '0'),
      deployment('web', 4, podSpec({ cpu: '1' }, { topologySpreadConstraints })),
    );
    expect(homes(rig, 'web')).toEqual(['a', undefined, undefined, undefined]);
    await rig.settle(inZone('b', 'b'));
    expect(homes(rig, 'web')).toEqual(['a', 'a', 'b', 'b']);
  });

  test('the first of a group that wants its own company goes anywhere, and the rest follow', async () => {
    const rig = simulatedRig();
    await rig.settle(
      inZone('a', 'a'),
      inZone('b', 'b'),
      deployment('web', 4, affinity('podAffinity', term('web', LABEL.zone))),
    );
    expect([...new Set(homes(rig, 'web'))]).toEqual([expect.stringMatching(/^[ab]$/)]);
  });

  test("a volume is made in its first consumer's zone, holds the pod there, and takes a slot", async () => {
    const rig = simulatedRig();
    const drivers = [{ name: 'ebs.csi.aws.com', allocatable: { count: 3 } }];
    const csiNode = { apiVersion: 'storage.k8s.io/v1', kind: 'CSINode', metadata: { name: 'a' }, spec: { drivers } };
    await rig.settle(inZone('a', 'a'), csiNode, GP3, statefulSet('db', 2, 2, ONE_CPU));
    expect(rig.outcome('db-0')).toBe('a');
    expect(rig.outcome('db-1')).toBe('0/1 nodes are available: 1 node(s) exceed max volume count.');
    expect(rig.objects<Volume>(RESOURCES.persistentVolumes)).toHaveLength(2);
    await rig.kube.delete({ resource: RESOURCES.nodes, name: 'a' });
    await rig.settle(inZone('b', 'b'));
    expect(rig.outcome('db-0')).toBe(
      "0/1 nodes are available: 1 node(s) didn't match PersistentVolume's node affinity.",
    );
  });

  test('no node is ever overcommitted, and no pod waits while a node has room for it', async () => {
    const rig = simulatedRig();
    let round = 0;
    const sizes = (most: number) => fc.array(fc.integer({ min: 1, max: most }), { minLength: 1, maxLength: 8 });
    const property = fc.asyncProperty(sizes(8), sizes(5), async (nodeCpus, podCpus) => {
      const id = `r${round++}-`;
      const nodeSelector = { round: `${round}` };
      await rig.settle(
        ...nodeCpus.map((cpu, i) => readyNode(id + i, { cpu: `${cpu}` }, nodeSelector)),
        ...podCpus.map((cpu, i) => pod(id + i, podSpec({ cpu: `${cpu}` }, { nodeSelector }))),
      );
      const cpusOn = (name?: string): number[] => podCpus.filter((_, i) => rig.pod(id + i)?.spec.nodeName === name);
      const free = nodeCpus.map((cpu, i) => cpusOn(id + i).reduce((left, used) => left - used, cpu));
      expect(Math.min(...free)).toBeGreaterThanOrEqual(0);
      expect(Math.min(...cpusOn(undefined))).toBeGreaterThan(Math.max(...free));
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

describe('choices', () => {
  test('spreading small pods strands a large one that a plan had room for', async () => {
    const rig = simulatedRig();
    await rig.settle(
      inZone('a', 'a', '2'),
      inZone('b', 'a', '2'),
      pod('small-0', ONE_CPU),
      pod('small-1', ONE_CPU),
      pod('large', podSpec({ cpu: '2' })),
    );
    expect(homes(rig, 'small')).toEqual(['a', 'b']);
    expect(rig.outcome('large')).toBe('0/2 nodes are available: 2 Insufficient cpu.');
  });

  test('a higher priority goes first', async () => {
    const rig = simulatedRig();
    const urgent = podSpec({ cpu: '1' }, { priorityClassName: 'system-node-critical' });
    await rig.settle(inZone('a', 'a', '1'), pod('early', ONE_CPU), pod('urgent', urgent));
    expect(rig.outcome('urgent')).toBe('a');
  });

  test('a nomination holds room, until its pod next fails', async () => {
    const rig = simulatedRig();
    await rig.settle(pod('early', ONE_CPU), pod('chosen', ONE_CPU), pod('huge', podSpec({ cpu: '9' })));
    expect(rig.outcome('early')).toBe('no nodes available to schedule pods');
    await rig.kube.patch(podRef('chosen'), { status: { nominatedNodeName: 'a' } }, 'status');
    await rig.kube.patch(podRef('huge'), { status: { nominatedNodeName: 'gone' } }, 'status');
    await rig.settle(inZone('a', 'a', '1'));
    expect(rig.outcome('chosen')).toBe('a');
    expect(rig.pod('huge')?.status?.nominatedNodeName).toBeUndefined();
  });

  test("gated pods and other schedulers' pods are left alone", async () => {
    const rig = simulatedRig();
    const gated = pod('gated', podSpec({}, { schedulingGates: [{ name: 'wait' }] }));
    await rig.settle(inZone('a', 'a'), gated, pod('foreign', podSpec({}, { schedulerName: 'volcano' })));
    expect([rig.outcome('gated'), rig.outcome('foreign')]).toEqual([undefined, undefined]);
    await rig.kube.patch(podRef('gated'), { spec: { schedulingGates: null } });
    await rig.settle();
    expect(rig.outcome('gated')).toBe('a');
  });

  test('a waiting pod takes the room that another leaves', async () => {
    const rig = simulatedRig();
    await rig.settle(inZone('a', 'a', '1'), pod('first', ONE_CPU), pod('second', ONE_CPU));
    await rig.kube.delete(podRef('first'));
    await rig.settle();
    expect(rig.outcome('second')).toBe('a');
  });

  test('it can be made to refuse a pod for a reason of its own', async () => {
    const rig = simulatedRig({
      refuse: ({ metadata }) => (metadata.name === 'odd' ? 'node(s) had no licence' : undefined),
    });
    await rig.settle(inZone('a', 'a'), pod('odd', ONE_CPU), pod('plain', ONE_CPU));
    expect([rig.outcome('odd'), rig.outcome('plain')]).toEqual([
      '0/1 nodes are available: 1 node(s) had no licence.',
      'a',
    ]);
  });
});
