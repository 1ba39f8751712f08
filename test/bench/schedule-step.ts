/**
 * One `schedule` step that brings one pod to a full cluster: warm, and cold from a stored snapshot.
 * Usage: npm run bench:step [-- NODES]
 */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Map as FrozenMap } from 'immutable';
import type { EventLog, Outside } from '../../functions/schedule/ports.ts';
import { scheduler } from '../../functions/schedule/step.ts';
import { builtInCatalog } from '../../shared/catalog/built-in.ts';
import { NO_ADMISSION } from '../../shared/kubernetes/admission.ts';
import { shapeOf } from '../../shared/kubernetes/pod-shape.ts';
import { readObject } from '../../shared/kubernetes/read.ts';
import { emptyLedger, type Ledger } from '../../shared/ledger/state.ts';
import { encodeSnapshot } from '../../shared/ledger/stored.ts';
import { applyChanges, emptyView } from '../../shared/model/cluster-view.ts';
import type { FactChange } from '../../shared/model/facts.ts';
import { contentHash } from '../../shared/model/hash.ts';
import { LABEL } from '../../shared/model/names.ts';
import type { Pod } from '../../shared/model/pods.ts';
import { eventualLabels } from '../../shared/planner/node-model.ts';
import { pack } from '../../shared/protocol/batch.ts';
import { daemonSet, nodeClass, nodePool } from '../support/manifests.ts';

const PODS_PER_NODE = 30;
const WORKLOADS = 1500;
const WARM_STEPS = 60;
const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const START_MS = Date.UTC(2027, 0, 1);

function shapeFact(app: string, cpu: string): FactChange & { kind: 'shape' } {
  const labels = { app };
  const spread = {
    maxSkew: 1,
    topologyKey: LABEL.zone,
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: { matchLabels: labels },
  };
  const containers = [{ name: app, resources: { requests: { cpu, memory: '1Gi' } } }];
  const value = shapeOf(
    { metadata: { labels }, spec: { containers, topologySpreadConstraints: [spread] } },
    'default',
    NO_ADMISSION,
  );
  return { kind: 'shape', key: contentHash(value), value };
}

function podFact(app: string, shape: string, index: number, rest: Partial<Pod>): FactChange {
  const owners = { owner: `ReplicaSet/default/${app}-5d8f7b6c9`, workload: `Deployment/default/${app}` };
  const uid = `${contentHash(index)}-${contentHash(-index)}`;
  return { kind: 'pod', key: `default/${app}-5d8f7b6c9-${index}`, value: { uid, shape, ...owners, ...rest } };
}

function fullCluster(nodeCount: number): Ledger {
  const families = {
    'karpenter.k8s.aws/instance-family': ['c5', 'c6a', 'c6i', 'c7i', 'm5', 'm6a', 'm6i', 'm7i', 'r5', 'r6a', 'r6i'],
  };
  const objects = [nodeClass(), nodePool('default', families), daemonSet('logs', '200m')];
  const setup = applyChanges(
    emptyView,
    objects.flatMap((object) => readObject(object, NO_ADMISSION).changes),
  );
  const shapes = Array.from({ length: WORKLOADS }, (_, index) => shapeFact(`app${index}`, '500m'));
  const capacity = { cpu: 16_000, memory: 60 * 2 ** 30, pods: 234 };
  const nodes = Array.from({ length: nodeCount }, (_, index): FactChange => {
    const choice = {
      pool: 'default',
      instanceType: 'm5.4xlarge',
      capacityType: 'on-demand',
      chosenLabels: {},
    } as const;
    const labels = {
      ...eventualLabels(setup, builtInCatalog(), { ...choice, zone: ZONES[index % 3] ?? '' }),
      [LABEL.hostname]: `node-${index}`,
    };
    const status = { ready: true, cordoned: false, gated: false, deleting: false };
    return {
      kind: 'node',
      key: `node-${index}`,
      value: { instanceId: `i-${index}`, labels, taints: [], capacity, allocatable: capacity, ...status },
    };
  });
  const pods = Array.from({ length: nodeCount * PODS_PER_NODE }, (_, index) =>
    podFact(`app${index % WORKLOADS}`, shapes[index % WORKLOADS]?.key ?? '', index, {
      nodeName: `node-${Math.floor(index / PODS_PER_NODE)}`,
    }),
  );
  const resolved = { status: { subnets: ZONES.map((zone) => ({ id: `subnet-${zone}`, zone })) }, atMs: START_MS };
  return {
    ...emptyLedger,
    view: applyChanges(setup, [...shapes, ...nodes, ...pods]),
    sync: { epoch: 1, through: 1, early: [], observedAtMs: START_MS, steadySinceMs: 0 },
    classes: setup.nodeClass.map((spec) => ({ specHash: contentHash(spec), changedAtMs: 0, resolved })),
    instances: FrozenMap(nodes.map(({ key }, index) => [`i-${index}`, { nodeId: key, nodeName: key }])),
  };
}

async function measureSteps(snapshotFile: string): Promise<void> {
  const log: EventLog = {
    loadSnapshot: async () => ({ position: 1, snapshot: gunzipSync(readFileSync(snapshotFile)).toString() }),
    readAfter: async () => [],
    append: async (_position, record) => gzipSync(record).length > 0,
    saveSnapshot: async () => {},
  };
  const outside = new Proxy({} as Outside, { get: () => async () => {} });
  let nowMs = START_MS;
  const step = scheduler({
    cluster: 'bench',
    log,
    outside,
    catalog: async () => builtInCatalog(),
    now: () => nowMs,
    warn: console.error,
  });
  const timings: { cpuMs: number; wallMs: number }[] = [];
  for (let index = 0; index <= WARM_STEPS; index++) {
    nowMs += 2000;
    const shape = shapeFact(`new${index}`, '7');
    const changes = pack([shape, podFact(`new${index}`, shape.key, index, { unschedulable: 'Insufficient cpu' })]);
    const batch = { version: 1, epoch: 1, sequence: index + 2, listing: false, observedAtMs: nowMs, changes } as const;
    const [cpu, wallMs] = [process.cpuUsage(), performance.now()];
    const { events } = await step([{ type: 'Facts', batch }]);
    const { user, system } = process.cpuUsage(cpu);
    timings.push({ cpuMs: (user + system) / 1000, wallMs: performance.now() - wallMs });
    if (!events.some(({ type }) => type === 'LaunchRequested')) throw new Error(`step ${index} launched nothing`);
  }
  const [cold, ...warm] = timings;
  const warmMs = warm.map(({ cpuMs }) => cpuMs).sort((a, b) => a - b);
  const rank = (share: number): string | undefined => warmMs[Math.floor(share * warmMs.length)]?.toFixed(1);
  console.log(`cold: ${cold?.wallMs.toFixed(0)} ms (${cold?.cpuMs.toFixed(0)} ms of CPU)`);
  console.log(`warm: ${rank(0.5)} ms of CPU at the median, ${rank(0.9)} ms at p90`);
  console.log(`peak memory: ${Math.round(process.resourceUsage().maxRSS / 1024)} MiB`);
}

/** The steps run in a process of their own, so that the first is really cold. */
function measureInFreshProcess(nodeCount: number): void {
  const folder = mkdtempSync(join(tmpdir(), 'joinery-bench-'));
  const file = join(folder, 'snapshot.gz');
  writeFileSync(file, gzipSync(encodeSnapshot(fullCluster(nodeCount))));
  console.log(`${nodeCount} nodes, ${nodeCount * PODS_PER_NODE} pods`);
  execFileSync(process.execPath, [...process.execArgv, import.meta.filename, file], { stdio: 'inherit' });
  rmSync(folder, { recursive: true });
}

const [argument = '5000'] = process.argv.slice(2);
if (argument.endsWith('.gz')) await measureSteps(argument);
else measureInFreshProcess(Number(argument));
