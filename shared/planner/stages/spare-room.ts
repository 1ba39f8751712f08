import { byText } from '../../model/collections.ts';
import type { Host } from '../cluster/node.ts';
import { isPerNode } from '../rules/pod-affinity.ts';
import { leftOn } from '../rules/resources.ts';
import { Allotment } from './allot.ts';
import { Ties } from './ties.ts';
import type { Job, Work } from './work.ts';

export interface SpareRoom {
  /** Nodes that are incoming or planned. */
  readonly coming: readonly Host[];
  readonly open: readonly Host[];
  /** The coming ones first. */
  readonly all: readonly Host[];
}

/** Leaves out hosts that are too full for even the smallest of the pods. */
export function spareRoom({ draft }: Work, jobs: readonly Job[]): SpareRoom {
  const least = (name: string): number =>
    jobs.reduce((amount, { group }) => Math.min(amount, group.shape.requests[name] ?? 0), Infinity);
  const [cpu, memory] = [least('cpu'), least('memory')];
  const has = (host: Host, name: string, amount: number): boolean =>
    amount === 0 || leftOn(host, draft, name) >= amount;
  const roomy = draft.hosts.filter(
    (host) => has(host, 'cpu', cpu) && has(host, 'memory', memory) && has(host, 'pods', 1),
  );
  const coming = roomy.filter(({ stage }) => stage === 'incoming' || stage === 'planned');
  const open = roomy.filter(({ stage }) => stage === 'open').sort((a, b) => byText(a.id, b.id));
  return { coming, open, all: [...coming, ...open] };
}

/** Whether the pods' place among incoming nodes depends on which other nodes could be launched. */
function weighsNewNodes({ wishes: { ideal, required } }: Job): boolean {
  return ideal !== required || !required.spread.every(isPerNode);
}

/**
 * Uses room that is paid for already. On open nodes it does what kube-scheduler is about to do, which knows nothing
 * of the nodes that could be launched and gives up a preference before it leaves a pod pending.
 */
export function fillSpareRoom(work: Work, jobs: readonly Job[]): void {
  const { coming, open, all } = spareRoom(work, jobs);
  if (all.length === 0) return;
  const none: readonly Host[] = [];
  const hostsFor = (job: Job): readonly Host[] => {
    if (weighsNewNodes(job)) return job.newNodesOnly ? none : open;
    return job.newNodesOnly ? coming : all;
  };
  new Allotment(work, new Ties(work.draft.view, jobs), hostsFor).deal(jobs);
}
