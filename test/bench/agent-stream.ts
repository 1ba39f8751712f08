import { randomUUID } from 'node:crypto';
import type { RequestListener, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { mergePatch } from '../../local/cluster/merge-patch.ts';

const PODS_PER_NODE = 30;
const PODS_PER_OWNER = 20;
const TIME = '2027-01-01T00:00:00Z';
const UID_PREFIX = randomUUID().slice(0, 24);

const uidOf = (index: number): string => UID_PREFIX + ((index * 2654435761) % 2 ** 48).toString(16).padStart(12, '0');
const nodeName = (index: number): string => `ip-10-0-${index >> 8}-${index & 255}.ec2.internal`;
const ownerName = (index: number): string => `service-${index}-7c9f8d6b5`;
const namespaceOf = (owner: number): string => `team-${owner % 50}`;

const ENV = Array.from({ length: 20 }, (_, index) => ({ name: `SETTING_${index}`, value: 'x'.repeat(40) }));
const FIELDS = Object.fromEntries(Array.from({ length: 120 }, (_, index) => [`f:someField${index}`, {}]));
const MANAGED = [{ manager: 'kube-controller-manager', operation: 'Update', time: TIME, fieldsV1: FIELDS }];
const TOLERATIONS = ['not-ready', 'unreachable'].map((name) => ({
  key: `node.kubernetes.io/${name}`,
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 300,
}));

/** About 5 KB, as a pod of a Deployment is. `restarts` changes its status and none of its facts. */
function pod(index: number, restarts = 0): object {
  const owner = Math.floor(index / PODS_PER_OWNER);
  const requests = { cpu: `${100 + (owner % 20) * 50}m`, memory: `${128 + (owner % 16) * 64}Mi` };
  return {
    metadata: {
      name: `${ownerName(owner)}-${index.toString(36).padStart(5, 'x')}`,
      namespace: namespaceOf(owner),
      uid: uidOf(index),
      resourceVersion: `${1 + restarts}`,
      creationTimestamp: TIME,
      labels: { app: `service-${owner}`, 'pod-template-hash': '7c9f8d6b5', tier: 'backend' },
      ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: ownerName(owner), controller: true }],
      managedFields: MANAGED,
    },
    spec: {
      nodeName: nodeName(Math.floor(index / PODS_PER_NODE)),
      containers: [{ name: 'main', image: `example.com/service-${owner}:1`, env: ENV, resources: { requests } }],
      tolerations: TOLERATIONS,
    },
    status: {
      phase: 'Running',
      conditions: ['Initialized', 'Ready', 'PodScheduled'].map((type) => ({ type, status: 'True' })),
      containerStatuses: [{ name: 'main', ready: true, restartCount: restarts }],
    },
  };
}

function node(index: number): object {
  const labels = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`example.com/label-${n}`, `value-${n}`]));
  const capacity = { cpu: '16', memory: '64Gi', pods: '234', 'ephemeral-storage': '100Gi' };
  const name = nodeName(index);
  return {
    metadata: {
      name,
      uid: uidOf(index),
      resourceVersion: '1',
      labels: { ...labels, 'kubernetes.io/hostname': name },
      managedFields: MANAGED,
    },
    spec: { providerID: `aws:///us-east-1a/i-${index.toString(16).padStart(17, '0')}` },
    status: { capacity, allocatable: capacity, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

function replicaSet(index: number): object {
  const metadata = { name: ownerName(index), namespace: namespaceOf(index), resourceVersion: '1' };
  return { metadata, spec: { replicas: PODS_PER_OWNER } };
}

/** Just enough of an API server for an agent to lead: lists that are made up as they are read, and a Lease. */
export class GeneratedCluster {
  readonly #kinds: Record<string, { count: number; make: (index: number) => object }>;
  readonly #pods: number;
  #podWatch: ServerResponse | undefined;
  #lease: unknown;

  constructor(pods: number) {
    this.#pods = pods;
    this.#kinds = {
      pods: { count: pods, make: pod },
      nodes: { count: Math.ceil(pods / PODS_PER_NODE), make: node },
      replicasets: { count: Math.ceil(pods / PODS_PER_OWNER), make: replicaSet },
    };
  }

  readonly listener: RequestListener = async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'https://127.0.0.1');
    const plural = pathname.split('/').at(-1) ?? '';
    if (pathname.includes('/leases')) {
      if (request.method !== 'GET') this.#lease = mergePatch(this.#lease ?? {}, (await json(request)) as object);
      response.writeHead(this.#lease ? 200 : 404).end(JSON.stringify(this.#lease ?? {}));
    } else if (searchParams.has('watch')) {
      response.flushHeaders();
      if (plural === 'pods') this.#podWatch = response;
    } else {
      response.end(this.#page(plural, Number(searchParams.get('continue')), Number(searchParams.get('limit'))));
    }
  };

  /** Changes the status of pods this many times, as fast as the agent reads, and then deletes the first pod. */
  async churn(events: number): Promise<void> {
    for (let event = 1; event <= events + 1; event++) {
      const type = event > events ? 'DELETED' : 'MODIFIED';
      const line = JSON.stringify({ type, object: pod(event > events ? 0 : event % this.#pods, event) });
      await new Promise((sent) => this.#podWatch?.write(`${line}\n`, sent));
    }
  }

  #page(plural: string, start: number, limit: number): string {
    const { count, make } = this.#kinds[plural] ?? { count: 0, make: () => ({}) };
    const end = Math.min(count, start + limit);
    const items = Array.from({ length: end - start }, (_, offset) => make(start + offset));
    return JSON.stringify({ items, metadata: { resourceVersion: '1', continue: end < count ? `${end}` : '' } });
  }
}
