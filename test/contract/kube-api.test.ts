import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { KubeApi, ObjectRef, Resource, WatchEvent } from '../../agent/kube/api.ts';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { simulatedCluster } from '../../local/cluster/cluster.ts';
import {
  type Draft,
  type Node,
  ownedBy,
  type Pod,
  refTo,
  runningStatus,
  type Stored,
} from '../../local/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { startRig } from '../support/rig.ts';
import { pod, podSpec, readyNode } from '../support/rig-objects.ts';

interface Server {
  readonly kube: KubeApi;
  restartApiServer(): unknown;
  stop(): unknown;
}

const SERVERS: [string, () => Server | Promise<Server>][] = [
  ['the simulated cluster', () => simulatedCluster({ seed: 1 })],
  ['a real control plane', startRig],
];

const { pods, nodes, leases, limitRanges, podDisruptionBudgets: budgets } = RESOURCES;
/** No scheduler answers to this name, so only the test changes the pod. */
const UNSCHEDULED = { schedulerName: 'nobody' };

describe.each(SERVERS)('%s', (_name, start) => {
  let server: Server;
  let kube: KubeApi;
  let names = 0;

  beforeAll(async () => {
    server = await start();
    kube = server.kube;
  });
  afterAll(() => server?.stop());

  const create = <Item extends Stored>(resource: Resource, draft: Draft): Promise<Item> =>
    kube.create(resource, draft) as Promise<Item>;
  const newPod = (extra: object = {}): Promise<Pod> =>
    create(pods, pod(`pod-${names++}`, podSpec({}, { ...UNSCHEDULED, ...extra })));
  const newLease = (metadata: object = {}): Promise<Stored> =>
    create(leases, { metadata: { name: `lease-${names++}`, namespace: 'default', ...metadata }, spec: {} });
  const target = ({ metadata: { name, uid } }: Pod): Parameters<KubeApi['bind']>[0] => ({
    namespace: 'default',
    name,
    uid,
  });
  const refused = (call: Promise<unknown>, status: number): Promise<void> =>
    expect(call).rejects.toMatchObject({ name: 'KubeError', status });

  function watching(resource: Resource, version: string): { events: WatchEvent<Stored>[]; end(): Promise<void> } {
    const events: WatchEvent<Stored>[] = [];
    const stopping = new AbortController();
    const note = (event: WatchEvent<Stored>): unknown =>
      event.object.metadata.namespace === 'default' && events.push(event);
    const ended = kube.watch(resource, version, note, stopping.signal);
    onTestFinished(() => stopping.abort());
    return {
      events,
      end: () => {
        stopping.abort();
        return ended;
      },
    };
  }

  describe('objects', () => {
    test('a created object can be read back, with its identity', async () => {
      const created = await newLease();
      expect(created).toMatchObject({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' });
      expect(created.metadata.uid).toMatch(/^[0-9a-f-]{36}$/);
      expect(created.metadata.creationTimestamp).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
      expect(await kube.get(refTo(leases, created))).toEqual(created);
    });

    test('generateName makes a name', async () => {
      const { metadata } = await newLease({ name: undefined, generateName: 'made-' });
      expect(metadata.name).toMatch(/^made-\w{5}$/);
    });

    test('a taken name is a conflict', async () => {
      await refused(newLease({ name: (await newLease()).metadata.name }), 409);
    });

    test('a missing object, namespace or kind is not found', async () => {
      const ref: ObjectRef = { resource: leases, namespace: 'default', name: 'absent' };
      await refused(kube.get(ref), 404);
      await refused(kube.patch(ref, {}), 404);
      await refused(kube.delete(ref), 404);
      await refused(newLease({ namespace: 'absent' }), 404);
      await refused(kube.list({ apiVersion: 'a.example/v1', kind: 'Thing', plural: 'things', namespaced: false }), 404);
    });

    test('a definition makes its kind known', async () => {
      const widgets = { apiVersion: 'b.example/v1', kind: 'Widget', plural: 'widgets', namespaced: false };
      const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
      await create(RESOURCES.customResourceDefinitions, {
        metadata: { name: 'widgets.b.example' },
        spec: {
          group: 'b.example',
          scope: 'Cluster',
          names: { kind: 'Widget', plural: 'widgets' },
          versions: [{ name: 'v1', served: true, storage: true, schema }],
        },
      });
      const widget = await eventually(() => create(widgets, { metadata: { name: 'one' }, status: { size: 1 } }));
      // It has no status subresource, so its status is an ordinary field.
      expect(widget.status).toEqual({ size: 1 });
    });

    test('deleting an owner deletes what it owned', async () => {
      const owner = await newLease();
      const dependent = await newLease({ ownerReferences: ownedBy(leases, owner) });
      await kube.delete(refTo(leases, owner));
      await eventually(() => refused(kube.get(refTo(leases, dependent)), 404));
    });

    test('a finalizer holds a deleted object until it is removed', async () => {
      const ref = refTo(leases, await newLease({ finalizers: ['example.com/hold'] }));
      await kube.delete(ref);
      expect((await kube.get<Stored>(ref)).metadata.deletionTimestamp).toBeDefined();
      await kube.patch(ref, { metadata: { finalizers: null } });
      await refused(kube.get(ref), 404);
    });
  });

  describe('lists and watches', () => {
    test('pages come from one snapshot, and say what their items are', async () => {
      for (let i = 0; i < 5; i++) await newPod();
      const whole = await kube.list<Pod>(pods);
      let page = await kube.list<Pod>(pods, { limit: 2 });
      const { resourceVersion } = page;
      const seen = [...page.items];
      await newPod();
      while (page.continueToken) {
        page = await kube.list<Pod>(pods, { limit: 2, continueToken: page.continueToken });
        expect(page.resourceVersion).toBe(resourceVersion);
        expect(page.items.length).toBeLessThanOrEqual(2);
        seen.push(...page.items);
      }
      expect(seen).toEqual(whole.items);
      expect(seen[0]).toMatchObject({ apiVersion: 'v1', kind: 'Pod' });
    });

    test('a watch brings the changes after its version, past and future, in order', async () => {
      const { resourceVersion } = await kube.list(leases);
      const lease = await newLease();
      const { events, end } = watching(leases, resourceVersion);
      await kube.patch(refTo(leases, lease), { spec: { holderIdentity: 'me' } });
      await kube.delete(refTo(leases, lease));
      await eventually(() => expect(events.map(({ type }) => type)).toEqual(['ADDED', 'MODIFIED', 'DELETED']));
      const versions = events.map(({ object }) => Number(object.metadata.resourceVersion));
      expect(versions).toEqual([...new Set(versions)].sort((a, b) => a - b));
      expect(events[2]?.object).toMatchObject({ kind: 'Lease', spec: { holderIdentity: 'me' } });
      await expect(end()).resolves.toBeUndefined();
    });
  });

  describe('patches', () => {
    test('merge maps, replace lists, and remove what is null', async () => {
      const ref = refTo(leases, await newLease({ labels: { a: '1', b: '2' }, finalizers: ['example.com/a'] }));
      const patch = { metadata: { labels: { a: null, c: '3' }, finalizers: ['example.com/b'] } };
      const { metadata } = await kube.patch<Stored>(ref, patch);
      expect(metadata.labels).toEqual({ b: '2', c: '3' });
      expect(metadata.finalizers).toEqual(['example.com/b']);
    });

    test('a stale resourceVersion is a conflict', async () => {
      const lease = await newLease();
      const hold = (holderIdentity: string): Promise<Stored> =>
        kube.patch(refTo(leases, lease), {
          metadata: { resourceVersion: lease.metadata.resourceVersion },
          spec: { holderIdentity },
        });
      await hold('first');
      await refused(hold('second'), 409);
    });

    test('one that changes nothing makes no new version', async () => {
      const lease = await newLease({ labels: { a: '1' } });
      expect(await kube.patch(refTo(leases, lease), { metadata: { labels: { a: '1' } } })).toEqual(lease);
    });

    test('status is written through its subresource, and nothing else is', async () => {
      const ref = refTo(pods, await newPod());
      const patch = { spec: { activeDeadlineSeconds: 5 }, status: { nominatedNodeName: 'there' } };
      const viaStatus = await kube.patch<Pod>(ref, patch, 'status');
      expect([viaStatus.spec.activeDeadlineSeconds, viaStatus.status?.nominatedNodeName]).toEqual([undefined, 'there']);
      const direct = await kube.patch<Pod>(ref, { ...patch, status: { nominatedNodeName: 'elsewhere' } });
      expect([direct.spec.activeDeadlineSeconds, direct.status?.nominatedNodeName]).toEqual([5, 'there']);
    });

    test("another object's uid is refused", async () => {
      const patch = { metadata: { uid: 'other' }, status: { phase: 'Running' } };
      await expect(kube.patch(refTo(pods, await newPod()), patch, 'status')).rejects.toMatchObject({
        status: 422,
        message: expect.stringContaining('metadata.uid'),
      });
    });
  });

  describe('pods', () => {
    test('binding checks nothing about the node, and happens once', async () => {
      const unbound = await newPod();
      await kube.bind(target(unbound), 'nowhere');
      expect(await kube.get(refTo(pods, unbound))).toMatchObject({
        spec: { nodeName: 'nowhere' },
        status: { conditions: [{ type: 'PodScheduled', status: 'True' }] },
      });
      await refused(kube.bind(target(unbound), 'elsewhere'), 409);
    });

    test("binding refuses another pod's uid, a gated pod and a missing pod", async () => {
      await refused(kube.bind({ ...target(await newPod()), uid: 'other' }, 'there'), 409);
      await refused(kube.bind(target(await newPod({ schedulingGates: [{ name: 'wait' }] })), 'there'), 409);
      await refused(kube.bind({ namespace: 'default', name: 'absent', uid: 'any' }, 'there'), 404);
    });

    test('an unbound pod is deleted at once, and a bound one when its kubelet says so', async () => {
      const unbound = refTo(pods, await newPod());
      await kube.delete(unbound);
      await refused(kube.get(unbound), 404);
      const bound = refTo(pods, await newPod({ nodeName: 'nowhere' }));
      await kube.delete(bound);
      expect((await kube.get<Pod>(bound)).metadata.deletionGracePeriodSeconds).toBe(30);
      await refused(kube.delete(bound, { gracePeriodSeconds: 0, uid: 'other' }), 409);
      await kube.delete(bound, { gracePeriodSeconds: 0 });
      await refused(kube.get(bound), 404);
    });

    test('a dry run gives the pod as admitted, and stores nothing', async () => {
      const spec = { limits: [{ type: 'Container', defaultRequest: { memory: '64Mi' } }] };
      const range = await create(limitRanges, { metadata: { name: 'defaults', namespace: 'default' }, spec });
      onTestFinished(() => kube.delete(refTo(limitRanges, range)));
      await eventually(async () => {
        const admitted = await kube.create(pods, pod('trial', podSpec({ cpu: '1' })), { dryRun: true });
        expect(admitted).toMatchObject({
          spec: { containers: [{ resources: { requests: { cpu: '1', memory: '64Mi' } } }] },
        });
      });
      await refused(kube.get({ resource: pods, namespace: 'default', name: 'trial' }), 404);
    });

    test('a pod that names a missing class is forbidden', async () => {
      await refused(newPod({ priorityClassName: 'absent' }), 403);
      await refused(newPod({ runtimeClassName: 'absent' }), 403);
    });
  });

  describe('what a drain meets', () => {
    /** It runs on a node that does not exist, so no kubelet ends its grace period. */
    async function runningPod(app: string, nodeName = 'nowhere'): Promise<Pod> {
      const created = await create<Pod>(pods, pod(`pod-${names++}`, podSpec({}, { nodeName }), { app }));
      return kube.patch(refTo(pods, created), { status: runningStatus() }, 'status');
    }
    async function budgetFor(app: string, minAvailable: number, disruptionsAllowed: number): Promise<void> {
      const spec = { minAvailable, selector: { matchLabels: { app } } };
      const budget = await create(budgets, { metadata: { name: `budget-${names++}`, namespace: 'default' }, spec });
      await eventually(async () =>
        expect(await kube.get(refTo(budgets, budget))).toMatchObject({
          status: { observedGeneration: 1, disruptionsAllowed },
        }),
      );
    }

    test('an eviction checks the uid, deletes gracefully, and stops at the budget', async () => {
      const [first, second] = [await runningPod('pair'), await runningPod('pair')];
      await refused(kube.evict({ ...target(first), uid: second.metadata.uid }), 409);
      await budgetFor('pair', 1, 1);
      await kube.evict(target(first));
      expect((await kube.get<Pod>(refTo(pods, first))).metadata.deletionGracePeriodSeconds).toBe(30);
      await refused(kube.evict(target(second)), 429);
      await refused(kube.evict({ ...target(first), name: 'absent' }), 404);
    });

    test('a pod under two budgets cannot be evicted', async () => {
      const covered = await runningPod('twice');
      await budgetFor('twice', 0, 1);
      await budgetFor('twice', 0, 1);
      await refused(kube.evict(target(covered)), 500);
    });

    test("a node's pods can be listed alone", async () => {
      const [here] = [await runningPod('listed', 'here'), await runningPod('listed', 'there')];
      expect((await kube.list(pods, { nodeName: 'here' })).items).toEqual([here]);
    });

    test("a pod's labels can be changed through its status, and its spec cannot", async () => {
      const patch = { metadata: { labels: { app: null, a: 'b' } }, spec: { activeDeadlineSeconds: 1 } };
      const { metadata, spec } = await kube.patch<Pod>(refTo(pods, await runningPod('renamed')), patch, 'status');
      expect([metadata.labels, spec.activeDeadlineSeconds]).toEqual([{ a: 'b' }, undefined]);
    });
  });

  describe('nodes and the scheduler', () => {
    const taintKeys = async (name: string): Promise<string[]> =>
      (await kube.get<Node>({ resource: nodes, name })).spec?.taints?.map(({ key }) => key) ?? [];

    test('a node is tainted until it is Ready, and while it is cordoned', async () => {
      const node = await create<Node>(nodes, readyNode('tainted', { cpu: '1' }));
      onTestFinished(() => kube.delete(refTo(nodes, node)));
      expect(node.spec?.taints).toMatchObject([{ key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' }]);
      await eventually(async () => expect(await taintKeys('tainted')).toEqual([]));
      await kube.patch(refTo(nodes, node), { spec: { unschedulable: true } });
      await eventually(async () => expect(await taintKeys('tainted')).toEqual(['node.kubernetes.io/unschedulable']));
    });

    test('the scheduler says why a pod fits nowhere, and places it once it does', async () => {
      await create(nodes, readyNode('small', { cpu: '1' }, { disk: 'ssd' }));
      await create(nodes, readyNode('plain', { cpu: '4' }));
      await create(
        nodes,
        readyNode(
          'reserved',
          { cpu: '4' },
          { disk: 'ssd' },
          { taints: [{ key: 'a', value: 'b', effect: 'NoSchedule' }] },
        ),
      );
      for (const name of ['small', 'plain', 'reserved']) {
        await eventually(async () => expect(await taintKeys(name)).not.toContain('node.kubernetes.io/not-ready'));
      }
      const ref = refTo(
        pods,
        await create(pods, pod('picky', podSpec({ cpu: '2' }, { nodeSelector: { disk: 'ssd' } }))),
      );
      const message =
        "0/3 nodes are available: 1 Insufficient cpu, 1 node(s) didn't match Pod's node affinity/selector, " +
        '1 node(s) had untolerated taint';
      await eventually(async () =>
        expect((await kube.get<Pod>(ref)).status?.conditions).toMatchObject([
          { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: expect.stringContaining(message) },
        ]),
      );
      await kube.patch({ resource: nodes, name: 'reserved' }, { spec: { taints: null } });
      await eventually(async () => expect((await kube.get<Pod>(ref)).spec.nodeName).toBe('reserved'));
    });
  });

  test('after a restart, a watch from an old version is told to list again', async () => {
    const { resourceVersion } = await kube.list(leases);
    const lease = await newLease();
    await newLease();
    await server.restartApiServer();
    await eventually(() =>
      refused(
        kube.watch(leases, resourceVersion, () => {}, AbortSignal.timeout(5000)),
        410,
      ),
    );
    expect(await kube.get(refTo(leases, lease))).toEqual(lease);
  });
});
