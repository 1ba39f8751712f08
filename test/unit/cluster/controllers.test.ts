import { describe, expect, test } from 'vitest';
import { RESOURCES } from '../../../agent/kube/resources.ts';
import { type Claim, isReady, type ReplicaSet } from '../../../local/cluster/objects.ts';
import { GATE_TAINT } from '../../../shared/model/names.ts';
import {
  CLAIM_SPEC,
  daemonSet,
  deployment,
  GP3,
  pod,
  podSpec,
  readyNode,
  statefulSet,
  workload,
} from '../../support/rig-objects.ts';
import { type SimulatedRig, simulatedRig } from '../../support/rig-simulated.ts';

const SMALL = podSpec({ cpu: '100m' });
const NODE = readyNode('node', { cpu: '16' });
const names = (rig: SimulatedRig): string[] =>
  rig
    .pods()
    .map(({ metadata }) => metadata.name)
    .sort();

describe('Deployments', () => {
  test('pods take the lowest free number, and belong to a ReplicaSet', async () => {
    const rig = simulatedRig();
    await rig.settle(deployment('web', 3, SMALL));
    const before = rig.pod('web-1')?.metadata;
    expect(before?.ownerReferences).toMatchObject([
      { kind: 'ReplicaSet', name: `web-${before?.labels?.['pod-template-hash']}` },
    ]);
    await rig.kube.delete({ resource: RESOURCES.pods, namespace: 'default', name: 'web-1' });
    await rig.settle();
    expect(names(rig)).toEqual(['web-0', 'web-1', 'web-2']);
    expect(rig.pod('web-1')?.metadata.uid).not.toBe(before?.uid);
  });

  test('pods appear at 100 a second', async () => {
    const rig = simulatedRig();
    await rig.apply([deployment('web', 500, SMALL)]);
    await rig.clock.advance(2050);
    expect(rig.pods()).toHaveLength(200);
  });

  test('scaling down and deleting take the pods away', async () => {
    const rig = simulatedRig();
    await rig.settle(NODE, deployment('web', 3, SMALL));
    await rig.settle(deployment('web', 1, SMALL));
    expect(names(rig)).toEqual(['web-0']);
    await rig.kube.delete({ resource: RESOURCES.deployments, namespace: 'default', name: 'web' });
    await rig.settle();
    expect(names(rig)).toEqual([]);
  });

  test('a rollout stalls on pods that cannot run, and finishes with pods that can', async () => {
    const rig = simulatedRig();
    const cpus = (): unknown[] =>
      rig
        .pods()
        .filter(isReady)
        .map(({ spec }) => spec.containers[0]?.resources?.requests?.cpu);
    await rig.settle(NODE, deployment('web', 4, SMALL));
    await rig.settle(deployment('web', 4, podSpec({ cpu: '99' })));
    expect(cpus()).toEqual(['100m', '100m', '100m']);
    await rig.settle(deployment('web', 4, podSpec({ cpu: '1' })));
    expect(cpus()).toEqual(['1', '1', '1', '1']);
    expect(rig.pods()).toHaveLength(4);
  });

  test('a ReplicaSet says when admission refuses its pods', async () => {
    const rig = simulatedRig();
    await rig.kube.create(RESOURCES.deployments, deployment('web', 1, podSpec({}, { priorityClassName: 'absent' })));
    await rig.settle();
    expect(rig.objects<ReplicaSet>(RESOURCES.replicaSets)[0]?.status?.conditions).toMatchObject([
      { type: 'ReplicaFailure', status: 'True', message: expect.stringContaining('absent') },
    ]);
  });
});

test('a StatefulSet waits for each pod before the next, unless it is parallel', async () => {
  const rig = simulatedRig();
  const parallel = workload('StatefulSet', 'cache', SMALL, { replicas: 2, podManagementPolicy: 'Parallel' });
  await rig.settle(GP3, statefulSet('db', 2, 1, SMALL), parallel);
  expect(names(rig)).toEqual(['cache-0', 'cache-1', 'db-0']);
  await rig.settle(NODE);
  expect(rig.objects<Claim>(RESOURCES.persistentVolumeClaims)).toMatchObject([
    { metadata: { name: 'data0-db-0' }, status: { phase: 'Bound' } },
    { metadata: { name: 'data0-db-1' }, status: { phase: 'Bound' } },
  ]);
});

test('a Job runs as many pods as it can finish, and a CronJob runs once', async () => {
  const rig = simulatedRig();
  const spec = { parallelism: 5, completions: 2, template: { spec: SMALL } };
  await rig.settle(
    { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'load' }, spec },
    { apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name: 'nightly' }, spec: { jobTemplate: { spec } } },
  );
  expect(names(rig)).toEqual(['load-0', 'load-1', 'nightly-0', 'nightly-1']);
});

test("a DaemonSet's pod passes a cordon but not a taint, and goes with its node", async () => {
  const rig = simulatedRig();
  const gated = readyNode('gated', { cpu: '1' }, {}, { taints: [GATE_TAINT] });
  await rig.settle(gated, readyNode('cordoned', { cpu: '1' }, {}, { unschedulable: true }), daemonSet('logs', SMALL));
  expect(rig.pods().map(({ spec }) => spec.nodeName)).toEqual(['cordoned']);
  await rig.kube.delete({ resource: RESOURCES.nodes, name: 'cordoned' });
  await rig.settle();
  expect(rig.pods()).toEqual([]);
});

test('an ephemeral volume gets a claim, which goes with its pod', async () => {
  const rig = simulatedRig();
  const volumes = [{ name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: CLAIM_SPEC } } }];
  await rig.settle(NODE, GP3, pod('job', podSpec({}, { volumes })));
  expect(rig.outcome('job')).toBe('node');
  await rig.kube.delete({ resource: RESOURCES.pods, namespace: 'default', name: 'job' });
  await rig.settle();
  expect(rig.objects(RESOURCES.persistentVolumeClaims)).toEqual([]);
});

describe('apply', () => {
  test('takes any kind in any order, and supplies namespaces and classes', async () => {
    const rig = simulatedRig();
    const limits = [{ type: 'Container', defaultRequest: { cpu: '2' } }];
    await rig.settle(
      { ...pod('web', podSpec({}, { priorityClassName: 'absent' })), metadata: { name: 'web', namespace: 'shop' } },
      { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' } },
      { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'defaults', namespace: 'shop' }, spec: { limits } },
    );
    expect(rig.pod('web')?.spec.containers[0]?.resources?.requests).toEqual({ cpu: '2' });
  });

  test("counts a dump's pods towards their Deployment, though the ReplicaSet is left out", async () => {
    const rig = simulatedRig();
    const ownerReferences = [{ kind: 'ReplicaSet', name: 'web-5d8f', uid: 'set', controller: true }];
    const metadata = {
      name: 'web-5d8f-x',
      uid: 'pod',
      labels: { app: 'web', 'pod-template-hash': '5d8f' },
      ownerReferences,
    };
    const dumped = { ...pod('', { ...SMALL, nodeName: 'node' }), metadata, status: { phase: 'Running' } };
    await rig.settle(dumped, NODE, deployment('web', 2, SMALL));
    expect(names(rig)).toEqual(['web-0', 'web-5d8f-x']);
  });
});
