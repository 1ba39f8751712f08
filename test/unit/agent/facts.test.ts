import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type KubeApi, KubeError } from '../../../agent/kube/api.ts';
import { RESOURCES } from '../../../agent/kube/resources.ts';
import { mergePatch } from '../../../local/cluster/merge-patch.ts';
import { seededRandom } from '../../../local/random.ts';
import { unsynced } from '../../../shared/ledger/sync.ts';
import { emptyView } from '../../../shared/model/cluster-view.ts';
import { type Harness, harness } from '../../support/agent-harness.ts';
import { daemonSet, deployment, nodeClass, nodePool, pod, podSpec, readyNode } from '../../support/rig-objects.ts';

const SMALL = podSpec({ cpu: '100m' });
const web = (replicas: number): object => deployment('web', replicas, SMALL);
const podKeys = (h: Harness): string[] =>
  h
    .pods()
    .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)
    .sort();
const known = (h: Harness): string[] => [...h.plane.view.pod.keys()].sort();
const epochs = (h: Harness): number[] => [...new Set(h.plane.published.map(({ epoch }) => epoch))];
const removePod = (h: Harness, name: string): Promise<void> =>
  h.kube.delete({ resource: RESOURCES.pods, namespace: 'default', name }, { gracePeriodSeconds: 0 });

async function running(...objects: object[]): Promise<Harness> {
  const h = await harness();
  h.start();
  await h.after(15_000, ...objects);
  return h;
}

describe('batches', () => {
  test('an epoch opens with a listing, which is marked on all its batches but the last', async () => {
    const h = await harness();
    await h.settle(web(2500));
    h.start();
    await h.after(1000);
    expect(h.plane.published.map(({ sequence, listing }) => [sequence, listing])).toEqual([
      [1, true],
      [2, true],
      [3, false],
    ]);
    expect(known(h)).toEqual(podKeys(h));
    expect(h.plane.changesFrom(0).filter(({ kind }) => kind === 'shape')).toHaveLength(1);
  });

  test('an unschedulable pod goes out within 50 ms, with its shape and its owner', async () => {
    const h = await running();
    await h.apply([web(5)]);
    await h.clock.runUntil(() => h.pods().some(({ metadata }) => h.outcome(metadata.name)), 5000);
    await h.after(50);
    expect(h.plane.view.unbound.some(({ unschedulable }) => unschedulable !== undefined)).toBe(true);
    expect([h.plane.view.shape.size, [...h.plane.view.owner.values()]]).toEqual([1, [{ replicas: 5, blocked: false }]]);
  });

  test('a storm makes few batches, because each waits for the one before', async () => {
    const h = await running();
    const before = h.plane.published.length;
    h.plane.deliveries = () => [500];
    for (let index = 0; index < 100; index++) await h.after(20, pod(`p${index}`, SMALL));
    await h.after(1500);
    expect(known(h)).toHaveLength(100);
    expect(h.plane.published.length - before).toBeLessThanOrEqual(6);
  });

  test('status churn sends nothing but a heartbeat every 10 s', async () => {
    const h = await running(readyNode('n1', { cpu: '4' }), pod('p', SMALL));
    const before = h.plane.published.length;
    for (let second = 0; second < 60; second++) {
      await h.patch(RESOURCES.pods, 'p', { status: { podIP: `10.0.0.${second}` } }, 'status');
      await h.patch(RESOURCES.nodes, 'n1', { metadata: { annotations: { beat: `${second}` } } });
      await h.after(1000);
    }
    expect([h.plane.published.length - before, h.plane.changesFrom(before)]).toEqual([6, []]);
  });

  test("a new wording of the scheduler's message waits for the heartbeat", async () => {
    const h = await running(pod('p', SMALL));
    const before = h.plane.published.length;
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'reworded' }];
    await h.patch(RESOURCES.pods, 'p', { status: { conditions } }, 'status');
    await h.after(1000);
    expect(h.plane.published).toHaveLength(before);
    await h.after(10_000);
    expect(h.plane.view.pod.get('default/p')?.unschedulable).toBe('reworded');
  });

  test('a shape goes with its last pod', async () => {
    const h = await running(pod('a', SMALL), pod('b', SMALL));
    const shapes = [];
    for (const name of ['a', 'b']) {
      await removePod(h, name);
      await h.after(11_000);
      shapes.push(h.plane.view.shape.size);
    }
    expect(shapes).toEqual([1, 0]);
  });

  test("an owner's count is read afresh when its watch lags behind its pods", async () => {
    const h = await harness();
    const watch: KubeApi['watch'] = (resource, version, onEvent, signal) =>
      h.kube.watch(resource, version, resource.kind === 'ReplicaSet' ? () => undefined : onEvent, signal);
    h.start({ kube: { ...h.kube, watch } });
    await h.after(1000);
    for (const replicas of [20, 5]) {
      await h.after(11_000, web(replicas));
      expect([...h.plane.view.owner.values()].map((owner) => owner.replicas)).toEqual([replicas]);
    }
  });

  test('nothing but scheduling fields leaves the cluster', async () => {
    const container = { name: 'main', image: 'MARKER', args: ['MARKER'], env: [{ name: 'KEY', value: 'MARKER' }] };
    const secretive = pod('p', { containers: [container] });
    const annotated = { ...secretive, metadata: { ...secretive.metadata, annotations: { note: 'MARKER' } } };
    const h = await running(
      annotated,
      daemonSet('logs', { containers: [container] }),
      nodeClass('c', { userData: 'MARKER' }),
    );
    expect([h.plane.view.pod.size, h.plane.view.daemonSet.size, h.plane.view.nodeClass.size]).toEqual([1, 1, 1]);
    expect(JSON.stringify(h.plane.changesFrom(0))).not.toContain('MARKER');
  });
});

describe('delivery', () => {
  test.each(fc.sample(fc.nat(), { seed: 4, numRuns: 6 }))(
    'loss, repeats and reordering leave the view whole (%i)',
    async (seed) => {
      const random = seededRandom(seed);
      const h = await harness({ seed });
      h.plane.deliveries = () => Array.from({ length: Math.floor(random() * 3) }, () => random() * 3000);
      h.start();
      for (let step = 0; step < 25; step++) {
        await h.after(random() * 3000, deployment(`app${step % 4}`, Math.floor(random() * 8), SMALL));
        if (random() < 0.15) h.restartApiServer();
      }
      h.plane.deliveries = () => [5];
      await h.after(90_000);
      expect(known(h)).toEqual(podKeys(h));
      expect(new Set(h.plane.view.shape.keys())).toEqual(
        new Set(h.plane.view.pod.valueSeq().map(({ shape }) => shape)),
      );
      const distinct = (texts: string[]): number => new Set(texts).size;
      const { published } = h.plane;
      expect(distinct(published.map((batch) => JSON.stringify(batch)))).toBe(
        distinct(published.map(({ epoch, sequence }) => `${epoch}/${sequence}`)),
      );
    },
  );

  test('a lost batch is sent again as soon as the gap shows', async () => {
    const h = await running();
    h.plane.deliveries = () => [];
    await h.after(1100, pod('lost', SMALL));
    h.plane.deliveries = () => [5];
    await h.after(300, pod('next', SMALL));
    expect([known(h), epochs(h).length]).toEqual([['default/lost', 'default/next'], 1]);
  });

  test('a control plane that has lost its log gets a new listing', async () => {
    const h = await running(web(3));
    Object.assign(h.plane, { sync: unsynced, view: emptyView });
    await h.after(20_000);
    expect([known(h), epochs(h).length]).toEqual([podKeys(h), 2]);
  });

  test('one late acknowledgement starts no new epoch', async () => {
    const h = await running(web(3));
    h.plane.send({ type: 'Acknowledge', epoch: h.plane.sync.epoch, through: 0, highest: 1 });
    await h.after(60_000);
    expect(epochs(h)).toHaveLength(1);
  });

  test('the agent moves past an epoch higher than its own', async () => {
    const h = await harness();
    h.plane.sync = { ...unsynced, epoch: 2 ** 40, through: 7 };
    h.start();
    await h.after(1000, pod('p', SMALL));
    expect([h.plane.sync.epoch, known(h)]).toEqual([2 ** 40 + 1, ['default/p']]);
  });

  test('a long outage ends in a new listing, not in an endless backlog', async () => {
    const h = await harness();
    const agent = h.start();
    h.plane.deliveries = () => [];
    await h.after(3_600_000, web(2));
    expect(agent.status().cluster?.unacknowledgedBatches).toBeLessThan(210);
    h.plane.deliveries = () => [5];
    await h.after(60_000);
    expect([known(h), agent.status().cluster?.unacknowledgedBatches]).toEqual([podKeys(h), expect.toBeOneOf([0, 1])]);
  });

  test('while a watch is broken, batches do not claim to be current', async () => {
    const h = await harness();
    let broken = false;
    const watch: KubeApi['watch'] = (resource, ...rest) =>
      broken && resource.kind === 'Pod' ? Promise.reject(new KubeError(500, 'down')) : h.kube.watch(resource, ...rest);
    h.start({ kube: { ...h.kube, watch } });
    await h.after(5000, pod('gone', SMALL));
    broken = true;
    h.restartApiServer();
    await removePod(h, 'gone');
    await h.after(60_000);
    expect(Date.now() - h.plane.sync.observedAtMs).toBeGreaterThanOrEqual(60_000);
    broken = false;
    h.restartApiServer();
    await h.after(25_000);
    expect([known(h), Date.now() - h.plane.sync.observedAtMs <= 10_005]).toEqual([[], true]);
  });
});

describe('leadership', () => {
  test('of two agents only one acts, and the other takes over in a higher epoch when it dies', async () => {
    const h = await harness();
    const [first, second] = [h.start(), h.start({ identity: 'agent-1' })];
    await h.after(60_000);
    expect([first.status().leading, second.status().leading, epochs(h).length]).toEqual([true, false, 1]);
    first.kill();
    await h.after(20_000);
    expect([second.status().leading, h.plane.sync.epoch]).toEqual([true, (epochs(h)[0] ?? 0) + 1]);
  });

  test('an agent that stops hands over within seconds', async () => {
    const h = await harness();
    const [first, second] = [h.start(), h.start({ identity: 'agent-1' })];
    await h.after(5000);
    await first.stop();
    await h.after(2100);
    expect(second.status().leading).toBe(true);
  });

  test('a leader that cannot renew stops before the next one starts', async () => {
    const h = await harness();
    let cutOff = false;
    const get: KubeApi['get'] = (ref) => (cutOff ? new Promise(() => undefined) : h.kube.get(ref));
    const [first, second] = [h.start({ kube: { ...h.kube, get } }), h.start({ identity: 'agent-1' })];
    await h.after(5000);
    cutOff = true;
    await h.clock.runUntil(() => !first.status().leading || second.status().leading, 30_000);
    expect([first.status().leading, second.status().leading]).toEqual([false, false]);
  });

  test('two agents with one name do not keep taking the Lease from each other', async () => {
    const h = await running();
    h.start();
    await h.after(120_000);
    expect(epochs(h)).toHaveLength(2);
  });
});

describe('objects', () => {
  test('a kind without a CRD is empty', async () => {
    const h = await harness();
    const list: KubeApi['list'] = (resource, page) =>
      resource.apiVersion.startsWith('karpenter.')
        ? Promise.reject(new KubeError(404, 'no such kind'))
        : h.kube.list(resource, page);
    h.start({ kube: { ...h.kube, list } });
    await h.after(60_000, pod('p', SMALL));
    expect([known(h), h.logged.filter(({ level }) => level !== 'info')]).toEqual([['default/p'], []]);
  });

  test('an unreadable pool is set aside with a warning, until it is mended', async () => {
    const pool = nodePool('general');
    const h = await running(pool, nodePool('other'));
    await h.patch(RESOURCES.nodePools, 'general', { spec: { limits: { cpu: 'lots' } } });
    await h.after(5000);
    expect([...h.plane.view.pool.keys()]).toEqual(['other']);
    expect(h.plane.view.unreadable.get('NodePool/general')?.problem).toContain('spec.limits.cpu');
    expect(h.events('Unreadable')).toEqual([expect.stringContaining('spec.limits.cpu')]);
    expect(h.objects(RESOURCES.nodePools)[0]).toMatchObject({
      status: { conditions: [{ status: 'False', reason: 'Unreadable' }] },
    });
    await h.patch(RESOURCES.nodePools, 'general', { spec: { limits: null } });
    await h.after(1000);
    expect([h.plane.view.pool.size, h.plane.view.unreadable.size]).toEqual([2, 0]);
  });

  test('a pod too large for a batch is set aside', async () => {
    const nodeSelector = Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [`key-${index}`, 'value']));
    const h = await running(pod('huge', { ...SMALL, nodeSelector }), pod('p', SMALL));
    expect([known(h), [...h.plane.view.unreadable.keys()]]).toEqual([['default/p'], ['Pod/default/huge']]);
  });

  test('user data is stored before its class is sent, and a pool does not go ahead without the class', async () => {
    const h = await running();
    await h.apply([nodePool('general'), nodeClass('default', { userData: 'echo hi' })]);
    await h.clock.runUntil(() => h.plane.view.pool.size > 0, 5000);
    expect(h.plane.userData.get(h.plane.view.nodeClass.get('default')?.userDataHash ?? '')).toBe('echo hi');
  });

  test('a class whose user data cannot be stored holds up nothing else, and follows when it can', async () => {
    const h = await harness();
    h.plane.refusesUserData = true;
    await h.apply([nodeClass('default', { userData: 'echo hi' }), pod('p', SMALL)]);
    h.start();
    await h.after(15_000);
    expect([known(h), h.plane.view.nodeClass.size]).toEqual([['default/p'], 0]);
    expect(h.plane.view.unreadable.get('EC2NodeClass/default')?.problem).toContain('Access Denied');
    h.plane.refusesUserData = false;
    await h.after(60_000);
    expect([h.plane.view.nodeClass.size, h.plane.view.unreadable.size]).toEqual([1, 0]);
  });

  test('a NodePool wins over a Provisioner of the same name, which returns when it goes', async () => {
    const spec = { providerRef: { name: 'default' } };
    const provisioner = {
      apiVersion: 'karpenter.sh/v1alpha5',
      kind: 'Provisioner',
      metadata: { name: 'general' },
      spec,
    };
    const h = await running(nodePool('general'));
    await h.after(120_000, provisioner);
    expect(h.plane.view.pool.get('general')?.kind).toBe('NodePool');
    await h.kube.delete({ resource: RESOURCES.nodePools, name: 'general' });
    await h.after(1000);
    expect(h.plane.view.pool.get('general')?.kind).toBe('Provisioner');
  });
});

describe("a DaemonSet's requests", () => {
  const ID = 'DaemonSet/default/logs';
  const cpu = (h: Harness): number | undefined => h.plane.view.daemonSet.get(ID)?.template.requests.cpu;

  const limits = [{ type: 'Container', defaultRequest: { cpu: '500m' } }];
  const limitRange = {
    apiVersion: 'v1',
    kind: 'LimitRange',
    metadata: { name: 'r', namespace: 'default' },
    spec: { limits },
  };

  /** With the marks by which Kubernetes ties a pod to a version of the template. */
  function logs(generation: string, spec: object): object {
    const manifest = daemonSet('logs', spec, 'default');
    const annotations = { 'deprecated.daemonset.template.generation': generation };
    const template = { metadata: { labels: { app: 'logs', 'pod-template-generation': generation } }, spec };
    return mergePatch(manifest, { metadata: { annotations }, spec: { template } }) as object;
  }

  test.each([
    ['no pod', []],
    ['only older pods', [readyNode('n1', { cpu: '4' })]],
  ])('follow a new LimitRange while it has %s', async (_, nodes) => {
    const h = await running(logs('1', podSpec({})), ...nodes);
    await h.after(3000, limitRange);
    expect(cpu(h)).toBe(500);
  });

  test('come from its newest pod, until the template changes; its placement never does', async () => {
    const h = await running(logs('1', SMALL), readyNode('n1', { cpu: '4' }));
    await h.patch(RESOURCES.pods, h.pods('logs')[0]?.metadata.name ?? '', { spec: podSpec({ cpu: '700m' }) });
    await h.after(3000);
    expect([cpu(h), h.plane.view.daemonSet.get(ID)?.template.nodeTerms]).toEqual([700, []]);
    await h.after(3000, logs('2', podSpec({ cpu: '200m' })));
    expect(cpu(h)).toBe(200);
  });
});
