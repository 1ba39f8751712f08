import { afterAll, beforeAll, expect, test } from 'vitest';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { PatientClient } from '../../local/cluster/client.ts';
import { isActive, isOpen, isReady, type Pod } from '../../local/cluster/objects.ts';
import { bump } from '../../shared/model/collections.ts';
import { LABEL } from '../../shared/model/names.ts';
import { eventually } from '../support/eventually.ts';
import { daemonSet, deployment, disruptionBudget, nodeClass, nodePool, podSpec } from '../support/rig-objects.ts';
import { inPool, RealSystem } from '../support/rig-system.ts';

const PATIENCE_MS = 150_000;

let system: RealSystem;
let client: PatientClient;
/** By app: its Ready pods now, the fewest since a test began to count, and how many pods it has ever had. */
const serving = new Map<string, number>();
const fewest = new Map<string, number>();
const created = new Map<string, number>();

function notePod(pod: Pod | undefined, previous: Pod | undefined): void {
  const app = (pod ?? previous)?.metadata.labels?.app ?? '';
  const serves = (one: Pod | undefined): number => Number(one !== undefined && isActive(one) && isReady(one));
  bump(serving, app, serves(pod) - serves(previous));
  fewest.set(app, Math.min(fewest.get(app) ?? 0, serving.get(app) ?? 0));
  if (!previous) bump(created, app, 1);
}

beforeAll(async () => {
  system = await RealSystem.start();
  client = new PatientClient(system.rig.kube);
  client.mirror<Pod>(RESOURCES.pods, notePod);
  system.startAgent();
  await system.rig.apply([nodeClass('default')]);
});
afterAll(async () => {
  client?.stop();
  await system?.stop();
});

/** Each test has a pool of its own, and an app of the same name, so that they can run side by side. */
function poolOf(name: string, sizes: readonly string[]): object {
  const pool = nodePool(name);
  const { spec } = (pool.spec as { template: { spec: { requirements: object[] } } }).template;
  spec.requirements.push({ key: LABEL.instanceType, operator: 'In', values: sizes.map((size) => `m6a.${size}`) });
  return pool;
}

const app = (name: string, replicas: number, cpu: string): object =>
  deployment(name, replicas, podSpec({ cpu }, inPool(name)));
const nodeNames = (pool: string): string[] => system.nodes(pool).map(({ metadata }) => metadata.name);
const pause = (pool: string, change: string): Promise<string> =>
  system.rig.kubectl('annotate', '--field-manager=alice', `nodepool/${pool}`, `joinery.dev/pause${change}`);

async function start(name: string, sizes: readonly string[], replicas: number, cpu: string): Promise<void> {
  await system.rig.apply([poolOf(name, sizes), app(name, replicas, cpu)]);
  await system.running(name, replicas);
  await eventually(() => expect(serving.get(name)).toBe(replicas));
  fewest.set(name, replicas);
}

/** The pool has just these open nodes, and no other instance is left. */
function restsAt(pool: string, sizes: readonly string[]): Promise<void> {
  const types = sizes.map((size) => `m6a.${size}`);
  return eventually(() => {
    const nodes = system.nodes(pool);
    expect(nodes.map((node) => isOpen(node) && node.metadata.labels?.[LABEL.instanceType])).toEqual(types);
    expect(system.instances(pool).filter(({ state }) => state !== 'terminated')).toHaveLength(types.length);
  }, PATIENCE_MS);
}

test.concurrent('a new DaemonSet gets its room on nodes that are full', async () => {
  await start('full', ['xlarge'], 12, '950m');
  await system.rig.apply([daemonSet('monitor', podSpec({ cpu: '500m' }, inPool('full')))]);
  await restsAt('full', Array(4).fill('xlarge'));
  await system.running('monitor', 4, PATIENCE_MS);
  await system.running('full', 12);
  expect(created.get('full')).toBe(12 + 3);
});

test.concurrent('a fleet shrinks beside a Deployment that fits nowhere, and no pod moves twice', async () => {
  await system.rig.apply([deployment('poison', 3, podSpec({ cpu: '1000' }, inPool('shrink')))]);
  await start('shrink', ['xlarge'], 24, '950m');
  await system.rig.apply([app('shrink', 8, '950m')]);
  await restsAt('shrink', ['xlarge', 'xlarge']);
  await system.running('shrink', 8);
  expect(created.get('shrink')).toBeLessThanOrEqual(24 + 8);
});

test.concurrent('a single replica moves to a smaller node, and is never down', async () => {
  await start('single', ['2xlarge'], 1, '500m');
  await system.rig.apply([poolOf('single', ['2xlarge', 'large'])]);
  await restsAt('single', ['large']);
  await system.running('single', 1);
  expect([fewest.get('single'), created.get('single')]).toEqual([1, 2]);
});

test.concurrent('kubectl delete node drains within a PodDisruptionBudget, and ends the instance', async () => {
  await start('deleted', ['xlarge'], 4, '900m');
  await system.rig.apply([disruptionBudget('deleted', 'deleted', { maxUnavailable: 1 })]);
  const [name = ''] = nodeNames('deleted');
  await system.rig.kubectl('delete', 'node', name, `--timeout=${PATIENCE_MS}ms`);
  await restsAt('deleted', ['xlarge']);
  await system.running('deleted', 4);
  expect(nodeNames('deleted')).not.toContain(name);
  expect(fewest.get('deleted')).toBe(3);
});

test.concurrent('a paused pool keeps an empty node, says who paused it, and loses the node afterwards', async () => {
  await start('paused', ['large'], 1, '1');
  await pause('paused', '=disruption');
  await eventually(async () =>
    expect(await system.rig.kubectl('get', 'nodepool/paused', '--output=jsonpath={.status.conditions}')).toContain(
      'alice',
    ),
  );
  await system.rig.apply([app('paused', 0, '1')]);
  await client.timers.sleep(45_000);
  await restsAt('paused', ['large']);
  await pause('paused', '-');
  await restsAt('paused', []);
});

test("the chart's permissions were enough, and nothing failed", () => {
  expect(system.refusals()).toEqual([]);
  expect(system.logs.filter(({ level }) => level === 'error')).toEqual([]);
  expect(system.aws.functionErrors()).toEqual([]);
});
