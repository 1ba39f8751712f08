import { expect, onTestFinished, test } from 'vitest';
import type { KubeApi } from '../../../agent/kube/api.ts';
import { RESOURCES } from '../../../agent/kube/resources.ts';
import { renderUserData } from '../../../functions/user-data/render.ts';
import { type CsiNode, isReady, type Node } from '../../../local/cluster/objects.ts';
import { fakeKubelets, type KubeletOptions } from '../../../local/kubelet/kubelets.ts';
import { registrationIn } from '../../../local/kubelet/user-data.ts';
import type { Machine } from '../../../local/machine.ts';
import { builtInCatalog } from '../../../shared/catalog/built-in.ts';
import { GATE_TAINT, LABEL, TAG } from '../../../shared/model/names.ts';
import { AmiFamily } from '../../../shared/model/node-classes.ts';
import type { Taint } from '../../../shared/model/taints.ts';
import { nodeClass, nodePool, pod, podSpec } from '../../support/rig-objects.ts';
import { simulatedRig } from '../../support/rig-simulated.ts';

const CNI_TAINT: Taint = { key: 'cni.example/not-ready', value: 'true', effect: 'NoExecute' };
const REGISTRATION = { labels: { [LABEL.pool]: 'general', empty: '' }, taints: [GATE_TAINT, CNI_TAINT] };

function userData(family: AmiFamily): string {
  const cluster = {
    name: 'demo',
    endpoint: 'https://demo.example',
    certificateAuthority: 'Q0E=',
    serviceCidr: '10.100.0.0/16',
    ipv6: false,
    version: '1.34',
  };
  const custom = 'kubelet --node-labels={{JOINERY_NODE_LABELS}} --register-with-taints="{{JOINERY_NODE_TAINTS}}"';
  const own = family === 'Custom' ? custom : '';
  return renderUserData(family, { ...REGISTRATION, cluster, kubelet: {}, instanceStoreRaid: false, own });
}

const MACHINE: Machine = {
  instanceId: 'i-1',
  privateDnsName: 'node',
  instanceType: 'g5.xlarge',
  zone: 'us-east-1b',
  capacityType: 'on-demand',
  tags: { [TAG.pool]: 'general', [TAG.nodeClass]: 'default' },
  userData: userData('AL2023'),
};

async function launched(options: Partial<KubeletOptions> = {}, through = (kube: KubeApi): KubeApi => kube) {
  const rig = simulatedRig();
  await rig.settle(
    nodePool('general', { startupTaints: [CNI_TAINT] }),
    nodeClass('default', { kubelet: { maxPods: 7 } }),
  );
  const kubelets = fakeKubelets({
    kube: through(rig.kube),
    catalog: builtInCatalog(),
    bootMs: [5000, 5000],
    seed: 1,
    ...options,
  });
  onTestFinished(kubelets.stop);
  kubelets.started(MACHINE);
  await rig.clock.advance(100);
  return { ...rig, kubelets, it: () => rig.node('node') as Node };
}

const bound = (name: string, cpu: string): object => pod(name, podSpec({ cpu }, { nodeName: 'node' }));

test.each(AmiFamily.options)('labels and taints are read from the user data of %s', (family) => {
  expect(registrationIn(userData(family), family)).toEqual(REGISTRATION);
});

test('a node registers at once, turns Ready, gets its plugins, and goes with its machine', async () => {
  const rig = await launched();
  expect(rig.it()).toMatchObject({
    metadata: {
      labels: { ...REGISTRATION.labels, [LABEL.hostname]: 'node', [LABEL.zone]: 'us-east-1b', [LABEL.arch]: 'amd64' },
    },
    spec: {
      providerID: 'aws:///us-east-1b/i-1',
      taints: [GATE_TAINT, CNI_TAINT, { key: 'node.kubernetes.io/not-ready' }],
    },
    status: { capacity: { cpu: '4', pods: '7' } },
  });
  expect(rig.it().metadata.labels).not.toHaveProperty(['karpenter.k8s.aws/instance-family']);
  await rig.clock.advance(5000);
  expect([isReady(rig.it()), rig.it().status?.allocatable?.['nvidia.com/gpu']]).toEqual([true, undefined]);
  await rig.clock.advance(2000);
  expect(rig.it().spec?.taints).toEqual([GATE_TAINT]);
  expect(rig.it().status?.allocatable?.['nvidia.com/gpu']).toBe('1');
  expect(rig.objects<CsiNode>(RESOURCES.csiNodes)[0]?.spec.drivers).toMatchObject([{ name: 'ebs.csi.aws.com' }]);
  const [lease] = rig.objects(RESOURCES.leases);
  await rig.clock.advance(20_000);
  expect(rig.objects(RESOURCES.leases)[0]?.spec).not.toEqual(lease?.spec);
  rig.kubelets.terminated(MACHINE);
  await rig.clock.advance(1000);
  expect([RESOURCES.nodes, RESOURCES.csiNodes, RESOURCES.leases].flatMap(rig.objects)).toEqual([]);
});

test('pods start once the node is Ready, are rejected past its allocatable, and free their room when they stop', async () => {
  const rejected: string[] = [];
  const rig = await launched({ onRejected: (name) => rejected.push(name) });
  await rig.apply([bound('first', '3'), bound('second', '1')]);
  await rig.clock.advance(2000);
  expect(rig.pods().map(({ status }) => status?.reason ?? status?.phase)).toEqual(['Pending', 'OutOfcpu']);
  await rig.clock.advance(4000);
  expect(rig.pod('first')?.status?.phase).toBe('Running');
  await rig.kube.delete({ resource: RESOURCES.pods, namespace: 'default', name: 'first' });
  await rig.clock.advance(1100);
  await rig.apply([bound('third', '3')]);
  await rig.clock.advance(1100);
  expect([rig.pod('first'), rig.pod('third')?.status?.phase, rejected]).toEqual([
    undefined,
    'Running',
    ['default/second'],
  ]);
});

test('a machine can be made never to register', async () => {
  const rig = await launched({ quirks: () => ({ neverRegisters: true }) });
  await rig.clock.advance(60_000);
  expect(rig.it()).toBeUndefined();
});

test('a machine can be made to stay unready, with a taint of its own and less memory', async () => {
  const extra = { key: 'surprise', effect: 'NoSchedule' };
  const rig = await launched({ quirks: () => ({ neverReady: true, extraTaints: [extra], memoryShare: 0.5 }) });
  await rig.clock.advance(60_000);
  expect(isReady(rig.it())).toBe(false);
  expect(rig.it().spec?.taints).toContainEqual(extra);
  expect(rig.it().status?.capacity?.memory).toBe(`${(16_384 - 1229) * 512}Ki`);
});

test('work goes on after an outage and a restart of the API server', async () => {
  let down = false;
  const rig = await launched({}, (kube) => ({
    ...kube,
    patch: (...call) => (down ? Promise.reject(new Error('connect ECONNREFUSED')) : kube.patch(...call)),
  }));
  down = true;
  rig.restartApiServer();
  await rig.apply([bound('late', '1')]);
  await rig.clock.advance(20_000);
  down = false;
  await rig.clock.advance(5000);
  expect([isReady(rig.it()), rig.pod('late')?.status?.phase]).toEqual([true, 'Running']);
});
