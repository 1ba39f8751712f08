import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { RESOURCES } from '../../agent/kube/resources.ts';
import type { Call } from '../../local/aws/faults.ts';
import { refTo, timestamp, withCondition } from '../../local/cluster/objects.ts';
import { Batch, unpack } from '../../shared/protocol/batch.ts';
import { eventually } from '../support/eventually.ts';
import { daemonSet, deployment, GP3, nodeClass, nodePool, statefulSet } from '../support/rig-objects.ts';
import { RealSystem } from '../support/rig-system.ts';

const MARKER = 'planted-marker';
const USER_DATA = '#!/bin/bash\necho planted-boot-script';
/** Longer than the agent holds back a change that is not urgent. */
const LAZY_MS = 20_000;

let system: RealSystem;
const sent: Call[] = [];

const annotations = { 'example.com/note': MARKER };
const container = {
  name: 'main',
  image: `registry.example/${MARKER}`,
  command: [MARKER],
  args: [`--token=${MARKER}`],
  env: [
    { name: 'PLAIN', value: MARKER },
    { name: 'HIDDEN', valueFrom: { secretKeyRef: { name: MARKER, key: 'token' } } },
  ],
  resources: { requests: { cpu: '100m' } },
};

function planted(manifest: object): object {
  const copy = JSON.parse(JSON.stringify(manifest));
  copy.metadata.annotations = annotations;
  if (copy.apiVersion === 'apps/v1') copy.spec.template.metadata.annotations = annotations;
  return copy;
}

/** The facts in each batch, which travel compressed. */
function factsSent(): unknown[] {
  return sent
    .filter(({ operation }) => operation === 'PutEvents')
    .flatMap(({ body }) => JSON.parse(body).Entries)
    .flatMap(({ Detail }) => unpack(Batch.parse(JSON.parse(Detail)).changes));
}

beforeAll(async () => {
  system = await RealSystem.start();
  system.aws.observe((call) => call.caller === 'agent' && sent.push(call));
  system.startAgent();
  const spec = { containers: [container] };
  const objects = [
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: MARKER, namespace: 'default' },
      stringData: { token: MARKER },
    },
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'annotated' } },
    { ...GP3, parameters: { kmsKeyId: MARKER } },
    nodePool('default'),
    nodeClass('default', { userData: USER_DATA }),
    daemonSet('daemon', spec),
    deployment('web', 3, spec),
    statefulSet('db', 1, 1, spec),
    deployment('poison', 1, { ...spec, nodeSelector: { no: 'such-node' } }),
  ];
  await system.rig.apply(objects.map(planted));
  await system.running('web', 3);
  await system.running('db', 1);
  await system.atRest();
  await sleep(LAZY_MS);
});
afterAll(() => system?.stop());

test('nothing planted in env, args, annotations or Secrets leaves the cluster', () => {
  const facts = JSON.stringify(factsSent());
  for (const workload of ['DaemonSet/kube-system/daemon', 'Deployment/default/poison', 'StatefulSet/default/db']) {
    expect(facts).toContain(workload);
  }
  const everything = JSON.stringify([facts, sent, system.logs, system.aws.logLines(), system.aws.deadLetters()]);
  for (const form of [MARKER, btoa(MARKER)]) expect(everything).not.toContain(form);
});

test('user data goes to S3, and nowhere else', () => {
  expect(JSON.stringify(factsSent())).not.toContain('planted-boot-script');
  const carriers = sent.filter(({ body }) => body.includes('planted-boot-script'));
  expect([...new Set(carriers.map(({ service, operation }) => `${service}:${operation}`))]).toEqual(['s3:PutObject']);
  expect(system.instances()[0]?.userData).toContain('planted-boot-script');
});

test('the agent may not read Secrets', async () => {
  const secrets = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };
  await expect(system.agentKube.list(secrets)).rejects.toMatchObject({ status: 403 });
});

test('status churn that changes no scheduling fact sends nothing', async () => {
  const { kube } = system.rig;
  const before = factsSent().length;
  for (let round = 0; round < 20; round++) {
    const flip = { status: round % 2 ? 'True' : 'False', lastTransitionTime: timestamp(), message: `round ${round}` };
    for (const pod of system.pods('web')) {
      const status = { conditions: withCondition(pod.status?.conditions, { ...flip, type: 'Ready' }) };
      await kube.patch(refTo(RESOURCES.pods, pod), { status }, 'status');
    }
    for (const node of system.nodes()) {
      const status = { images: [{ names: [`image-${round}`] }] };
      await kube.patch(refTo(RESOURCES.nodes, node), { status }, 'status');
    }
  }
  // A real change follows the churn on the same watch, so that once it has been sent, the churn has been seen.
  const [web] = system.pods('web');
  if (web) await kube.patch(refTo(RESOURCES.pods, web), { metadata: { labels: { sentinel: 'true' } } });
  await eventually(() => expect(JSON.stringify(factsSent())).toContain('sentinel'));
  expect(factsSent().slice(before)).toMatchObject([
    { kind: 'shape' },
    { kind: 'pod', key: `default/${web?.metadata.name}` },
  ]);
});
