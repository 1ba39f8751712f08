import { parseArgs } from 'node:util';
import { loadCatalog } from '../../cli/catalog.ts';
import { clusterOf, loadManifests } from '../../cli/manifests/load.ts';
import { recognise } from '../../cli/manifests/recognise.ts';
import { enacted } from '../../shared/disruption/enact.ts';
import { proposeMoves } from '../../shared/disruption/propose.ts';
import { settle, withoutHistory } from '../../shared/disruption/settle.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { LABEL } from '../../shared/model/names.ts';
import { plan } from '../../shared/planner/plan.ts';
import type { PlanInput } from '../../shared/planner/types.ts';
import { arrivedGradually, fleetPrice, provisioned, shrunk } from '../support/fleets.ts';
import { lowerBound } from './bound.ts';
import { manifestsOf, WORKLOADS } from './workloads.ts';

const USAGE = 'tsx test/bench/consolidation.ts [--catalog DIR] [--large] [WORKLOAD|FILE...]';
const LARGE = { nodes: 5000, pods: 150_000 };

function generated(name: string, pods?: number): ClusterView {
  const workload = WORKLOADS[name];
  if (!workload) throw new Error(USAGE);
  const { items } = JSON.parse(JSON.stringify(manifestsOf({ ...workload, pods: pods ?? workload.pods }, 1)));
  const objects = (items as unknown[]).flatMap(
    (value) => recognise({ file: name, position: '', value }, true, []) ?? [],
  );
  return clusterOf(objects).view;
}

function timed<Result>(work: () => Result): { result: Result; cpuSeconds: number } {
  const before = process.cpuUsage();
  const result = work();
  const { user, system } = process.cpuUsage(before);
  return { result, cpuSeconds: Number(((user + system) / 1e6).toFixed(1)) };
}

async function rest(start: PlanInput, demand: PlanInput): Promise<object> {
  const bound = await lowerBound(demand.view, demand.catalog);
  const { input, moves, evicted } = settle(withoutHistory(start, 0));
  const over = (fleet: PlanInput): string => `${((fleetPrice(fleet) / bound - 1) * 100).toFixed(1)}%`;
  return {
    pods: start.view.pod.size,
    nodes: `${start.view.node.size} > ${input.view.node.size}`,
    before: over(start),
    atRest: over(input),
    freshPlan: over(provisioned(demand)),
    moves: moves.length,
    evictions: evicted.length,
    movedAgain: evicted.length - new Set(evicted).size,
  };
}

async function quality(name: string, demand: PlanInput): Promise<Record<string, object>> {
  const full = provisioned(demand);
  return {
    [`${name} fresh`]: await rest(full, demand),
    [`${name} shrunk`]: await rest(shrunk(full), shrunk(demand)),
    [`${name} gradual`]: await rest(arrivedGradually(demand, 30), demand),
  };
}

function ofTypes(input: PlanInput, values: string[]): PlanInput {
  const only = { key: LABEL.instanceType, operator: 'In' as const, values, field: '' };
  const pool = input.view.pool.map((each) => ({ ...each, requirements: [...each.requirements, only] }));
  return { ...input, view: { ...input.view, pool } };
}

/** One pass with much to save, and one that must try every node because nothing pays. */
function large(demand: PlanInput): Record<string, object> {
  const narrow = ofTypes(demand, ['m5.4xlarge']);
  const { launch } = plan(narrow);
  const [first] = launch;
  const spare = first
    ? Array.from({ length: LARGE.nodes - launch.length }, () => ({ ...first, reservations: [] }))
    : [];
  const { view } = enacted(narrow, { launch: [...launch, ...spare], place: [] });
  const pinned = view.shape.map((shape) => ({ ...shape, nodeSelector: { [LABEL.instanceType]: 'm5.4xlarge' } }));
  const wide = { ...view, pool: demand.view.pool };
  const pass = (fleet: ClusterView): object => {
    const { result, cpuSeconds } = timed(() => proposeMoves(withoutHistory({ ...demand, view: fleet }, 0)));
    const retired = result.moves.map(({ retire, reason }) => `${retire.length} ${reason}`).join(', ');
    return { nodes: fleet.node.size, pods: fleet.pod.size, retired, cpuSeconds };
  };
  return { 'cheaper types allowed': pass(wide), 'pods pinned to their type': pass({ ...wide, shape: pinned }) };
}

const { values, positionals } = parseArgs({
  options: { catalog: { type: 'string' }, large: { type: 'boolean' } },
  allowPositionals: true,
});
const catalog = await loadCatalog(values.catalog);
if (values.large) console.table(large({ view: generated('web-100k', LARGE.pods), catalog }));
else {
  const rows = {};
  for (const name of positionals.length > 0 ? positionals : ['web-1k', 'web-5k', 'batch-500']) {
    const view = name in WORKLOADS ? generated(name) : (await loadManifests([name])).view;
    Object.assign(rows, await quality(name.replace(/^.*\//, ''), { view, catalog }));
  }
  console.table(rows);
}
