import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { eventually } from '../support/eventually.ts';
import { daemonSet, deployment, GP3, nodeClass, nodePool, podSpec, statefulSet } from '../support/rig-objects.ts';
import { CNI_TAINT, inPool, RealSystem } from '../support/rig-system.ts';
import { daemonSets } from '../support/rig-workload.ts';

/** Long enough for a gate that was going to open, or a planner that was going to launch, to have done so. */
const QUIET_MS = 8000;

// Each test has a pool of its own, so they share one cluster and run together.
let system: RealSystem;

beforeAll(async () => {
  system = await RealSystem.start();
  await system.rig.apply([nodeClass(), GP3]);
  system.startAgent();
});

afterAll(async () => {
  const refusals = system?.refusals();
  await system?.stop();
  expect(refusals).toEqual([]);
});

const small = (pool: string, extra: object = {}): object =>
  podSpec({ cpu: '500m', memory: '256Mi' }, inPool(pool, extra));
const boundCount = (app: string): number => system.pods(app).filter(({ spec }) => spec.nodeName).length;

async function event(reason: string, name: string): Promise<string> {
  return eventually(async () => {
    const found = (await system.events(reason)).find(({ involvedObject }) => involvedObject.name.startsWith(name));
    if (!found) throw new Error(`no ${reason} Event on ${name}`);
    return found.message;
  }, 90_000);
}

/** From its node turning Ready to the pod's bind, as the cluster recorded them. */
async function heldForMs(app: string): Promise<number> {
  await system.running(app, 1);
  const message = await event('Scheduled', app);
  const bound = (await system.events('Scheduled')).find((one) => one.message === message);
  const node = system.nodes().find(({ metadata }) => metadata.name === system.pods(app)[0]?.spec.nodeName);
  const ready = node?.status?.conditions?.find(({ type }) => type === 'Ready');
  return Date.parse(bound?.firstTimestamp ?? '') - Date.parse(ready?.lastTransitionTime ?? '');
}

test.concurrent('a DaemonSet whose pods cannot be created is named, and delays only the first node', async () => {
  const broken = daemonSet('broken', small('blocked', { serviceAccountName: 'absent' }));
  await system.rig.apply([nodePool('blocked'), broken, deployment('patient', 1, small('blocked'))]);
  const firstMs = await heldForMs('patient');
  expect(firstMs).toBeLessThanOrEqual(60_000);
  expect(await event('DaemonSetBlocked', 'broken')).toContain('DaemonSet/kube-system/broken');

  await system.rig.apply([deployment('later', 1, podSpec({ cpu: '3' }, inPool('blocked')))]);
  expect(await heldForMs('later')).toBeLessThan(firstMs / 2);
  await system.atRest('blocked');
  for (const { metadata } of system.nodes('blocked')) {
    expect(await event('DaemonSetPodMissing', metadata.name)).toContain('DaemonSet/kube-system/broken');
  }
});

test.concurrent('a StatefulSet with 28 volumes gets one node that takes them', async () => {
  const pool = nodePool('roomy', { families: ['m5', 'm6i', 'm7i'] });
  await system.rig.apply([pool, statefulSet('fits', 1, 28, small('roomy'))]);
  await system.running('fits', 1);
  await sleep(QUIET_MS);
  expect(system.instances('roomy').map(({ instanceType }) => instanceType)).toEqual(['m7i.large']);
  await system.atRest('roomy');
});

test.concurrent('a StatefulSet with more volumes than any type takes gets no node, and is told why', async () => {
  await system.rig.apply([nodePool('cramped', { families: ['m5'] }), statefulSet('never', 1, 28, small('cramped'))]);
  await eventually(() => expect(system.aws.deadLetters().join()).toMatch(/StatefulSet\/default\/never.*28/));
  expect(await event('Quarantined', 'never-0')).toBeTruthy();
  await sleep(QUIET_MS);
  expect(system.instances('cramped')).toEqual([]);
});

test.concurrent("a node gets no workload until its CNI's startup taint is gone", async () => {
  const tolerant = deployment('tolerant', 1, small('cni', { tolerations: [CNI_TAINT] }));
  const pool = nodePool('cni', { startupTaints: [CNI_TAINT] });
  await system.rig.apply([
    ...daemonSets('cni', inPool('cni')),
    deployment('networked', 2, small('cni')),
    tolerant,
    pool,
  ]);
  await system.heldAtGate('cni');
  await sleep(QUIET_MS);
  expect([boundCount('networked'), boundCount('tolerant')]).toEqual([0, 0]);
  const launched = system.instances('cni').length;
  await system.liftStartupTaints('cni');
  await system.running('networked', 2);
  await system.running('tolerant', 1);
  await system.atRest('cni');
  expect(system.pods('cni-logs')).toHaveLength(launched);
  expect(system.instances('cni')).toHaveLength(launched);
});

/** Raises the CPU request of the pods with the label `app: NAME`, as a vertical autoscaler does. */
async function raisingWebhook(app: string, cpu: string): Promise<{ close(): void }> {
  const patch = [{ op: 'replace', path: '/spec/containers/0/resources/requests/cpu', value: cpu }];
  const server = createServer(system.rig.tls, async (request, response) => {
    const { request: asked, ...review } = (await json(request)) as { request: { uid: string } };
    const answer = { uid: asked.uid, allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch)) };
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response: answer }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const webhook = {
    name: 'raise.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: {
      url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
      caBundle: btoa(system.rig.tls.cert),
    },
    objectSelector: { matchLabels: { app } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
  };
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'MutatingWebhookConfiguration' };
  await system.rig.apply([{ ...type, metadata: { name: 'raise' }, webhooks: [webhook] }]);
  return server;
}

test.concurrent("a webhook's change to a DaemonSet's requests is planned for", async ({ onTestFinished }) => {
  const webhook = await raisingWebhook('raised', '1');
  onTestFinished(() => void webhook.close());
  const raised = daemonSet('raised', podSpec({ cpu: '100m' }, inPool('admitted')));
  await system.rig.apply([nodePool('admitted'), raised, deployment('scout', 1, small('admitted'))]);
  await system.running('scout', 1);
  expect(system.pods('raised')[0]?.spec.containers[0]?.resources?.requests?.cpu).toBe('1');
  // By its template the DaemonSet leaves room for this pod on two vCPUs. As admitted, it does not.
  await system.rig.apply([deployment('follower', 1, podSpec({ cpu: '1500m' }, inPool('admitted')))]);
  await system.running('follower', 1);
  expect(system.instances('admitted').map(({ instanceType }) => instanceType)).toEqual(['c6a.large', 'c6a.xlarge']);
  await system.atRest('admitted');
});

test.concurrent('kubectl shows the node for a pod, and the state of pools, classes and nodes', async () => {
  const orphan = nodePool('orphan', { className: 'absent' });
  await system.rig.apply([
    nodePool('shown', { startupTaints: [CNI_TAINT] }),
    orphan,
    deployment('watched', 1, small('shown')),
  ]);
  expect(await event('Launching', 'watched')).toMatch(/c6a\.large in us-east-1[abc], pool shown/);
  await system.heldAtGate('shown');
  await system.liftStartupTaints('shown');
  await system.running('watched', 1);
  const ready = (status: string, message: unknown = '') => [{ type: 'Ready', status, message }];
  const { kube, kubectl } = system.rig;
  await eventually(async () => {
    expect(await kube.get({ resource: RESOURCES.nodePools, name: 'shown' })).toMatchObject({
      status: { nodes: 1, resources: { cpu: '2' }, conditions: ready('True') },
    });
    expect(await kube.get({ resource: RESOURCES.nodePools, name: 'orphan' })).toMatchObject({
      status: { conditions: ready('False', expect.stringContaining('absent')) },
    });
    expect(await kube.get({ resource: RESOURCES.ec2NodeClasses, name: 'default' })).toMatchObject({
      status: {
        subnets: expect.arrayContaining([expect.objectContaining({ zone: 'us-east-1a' })]),
        conditions: ready('True'),
      },
    });
    const row = `c6a.large +on-demand +us-east-1[abc] +0.0765 +Ready +${system.nodes('shown')[0]?.metadata.name}`;
    expect(await kubectl('get', 'joinerynodes')).toMatch(new RegExp(row));
  });
});

test.concurrent("a pod past its pool's limit is told why it waits", async () => {
  const pool = nodePool('capped');
  const capped = { ...pool, spec: { ...(pool.spec as object), limits: { cpu: '2' } } };
  await system.rig.apply([capped, deployment('eager', 2, podSpec({ cpu: '1500m' }, inPool('capped')))]);
  await eventually(async () => {
    const waits = (await system.events('Waiting')).filter(({ involvedObject }) =>
      involvedObject.name.startsWith('eager'),
    );
    expect(waits.map(({ message }) => message).join()).toMatch(/limit/);
  });
  expect(system.instances('capped')).toHaveLength(1);
});
