import { LABEL } from '../model/names.ts';
import { eventualLabels } from '../planner/node-model.ts';
import { poolReports } from '../planner/pools.ts';
import type { Command, OpenNode, Report } from '../protocol/commands.ts';
import { classStatusOf } from './classes.ts';
import { planInput } from './provision.ts';
import { type Context, inOrder, type Ledger, type NewNode } from './state.ts';
import { highestSequence } from './sync.ts';

/** Keeps a report within the size of one message. Nodes beyond it appear when they open. */
const MAX_REPORTED_NODES = 1000;
const SHOWN_PHASES = { launching: 'Launching', launched: 'Launched', registered: 'Registered' } as const;

function summaryOf(node: NewNode): Omit<Report['launching'][number], 'phase'> {
  const { id, instanceId, pool, instanceType, zone, capacityType, pricePerHour, reservations } = node;
  return { id, instanceId, pool, instanceType, zone, capacityType, pricePerHour, reservations: [...reservations] };
}

export function acknowledgement({ sync }: Ledger): Command {
  return { type: 'Acknowledge', epoch: sync.epoch, through: sync.through, highest: highestSequence(sync) };
}

/** Nothing when its pool or class has been deleted: the agent then opens the node unaided. */
export function openNode({ view }: Ledger, node: NewNode, { catalog }: Context): OpenNode | undefined {
  const pool = view.pool.get(node.pool);
  if (!pool || !view.nodeClass.has(pool.nodeClass) || node.instanceId === undefined) return undefined;
  return {
    type: 'OpenNode',
    ...summaryOf(node),
    instanceId: node.instanceId,
    revision: node.revision,
    labels: { ...eventualLabels(view, catalog, node), [LABEL.launch]: node.launchId },
    annotations: pool.annotations,
    taints: pool.taints,
  };
}

export function reportContent(state: Ledger, context: Context): Omit<Report, 'type' | 'revision'> {
  const launching = inOrder(state.newNodes).flatMap(([, node]) =>
    node.phase === 'opened' ? [] : [{ ...summaryOf(node), phase: SHOWN_PHASES[node.phase] }],
  );
  const statuses = classStatusOf(state);
  return {
    launching: launching.slice(0, MAX_REPORTED_NODES),
    verdicts: inOrder(state.verdicts).map(([, { workload, groups, state: kind, code, message }]) => ({
      workload,
      groups: [...groups],
      state: kind,
      code,
      message,
    })),
    pools: poolReports(planInput(state, context)),
    classes: inOrder(state.classes).map(([name]) => ({ name, subnets: [], ...statuses.get(name) })),
  };
}
