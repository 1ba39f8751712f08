import * as z from 'zod';
import { timeOf } from '../../shared/kubernetes/metadata.ts';
import { fromAnnotation, RETIREMENT_ANNOTATION } from '../../shared/kubernetes/node.ts';
import { Retirement } from '../../shared/model/disruption.ts';
import { RETIRE_TAINT } from '../../shared/model/names.ts';
import type { Taint } from '../../shared/model/taints.ts';
import { RetireNode } from '../../shared/protocol/commands.ts';
import type { RawNode } from '../kube/objects.ts';

/** Holds a deleted Node until it has been drained and its instance is gone. */
export const FINALIZER = 'joinery.dev/termination';
export const EXCLUSION_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
/** Kubernetes reads only the key, so the value can say whose label it is. */
const OUR_EXCLUSION = 'joinery';
/** It outlasts a release, so that an order which arrives late is still known to be old. */
const REVISION_ANNOTATION = 'joinery.dev/retire-revision';

/** A retirement as it is stored on its node, so that any agent can finish it. */
const Drain = Retirement.extend({
  job: RetireNode,
  /** When the node was closed to new pods. */
  closedAtMs: z.number(),
  /** The node's cordon belongs to this job. */
  cordon: z.boolean(),
});
export type Drain = z.infer<typeof Drain>;

export interface DrainMarks {
  readonly drain: Drain | undefined;
  readonly retireRevision: number;
  readonly exclusion: string | undefined;
  readonly finalizers: readonly string[];
  readonly deletedAtMs: number | undefined;
}

export interface MarkedNode extends DrainMarks {
  readonly resourceVersion: string | undefined;
  readonly taints: readonly Taint[];
  readonly cordoned: boolean;
}

export function drainMarks({ metadata = {} }: RawNode): DrainMarks {
  const { annotations = {}, labels = {}, finalizers = [], deletionTimestamp } = metadata;
  return {
    drain: fromAnnotation(Drain, annotations[RETIREMENT_ANNOTATION]),
    retireRevision: fromAnnotation(z.number(), annotations[REVISION_ANNOTATION]) ?? -Infinity,
    exclusion: labels[EXCLUSION_LABEL],
    finalizers,
    deletedAtMs: timeOf(deletionTimestamp),
  };
}

export function hasBegun({ stage }: Pick<Drain, 'stage'>): boolean {
  return stage !== 'tainted' && stage !== 'refused';
}

export function hasRetireTaint({ taints }: MarkedNode): boolean {
  return taints.some(({ key }) => key === RETIRE_TAINT.key);
}

/** A renewal keeps the progress. Any other order begins again, with a recheck if it is voluntary. */
export function drainFor(node: MarkedNode, job: RetireNode, nowMs: number): Drain {
  const before = node.drain;
  const closedAlike = before !== undefined && !before.job.only === !job.only && (job.only || hasRetireTaint(node));
  const start = { moveId: job.moveId, job, cordon: false, closedAtMs: closedAlike ? before.closedAtMs : nowMs };
  if (job.step !== 'drain') return { ...start, stage: 'tainted' };
  if (closedAlike && before.moveId === job.moveId && hasBegun(before)) return { ...before, job };
  return { ...start, stage: job.voluntary ? 'tainted' : 'evicting' };
}

/**
 * Makes the node show this drain, or none. A node that only sheds pods to make room for a DaemonSet's is cordoned
 * instead of tainted, because those pods tolerate a cordon. An operator's cordon or label is never claimed.
 */
export function drainPatch(node: MarkedNode, drain: Drain | undefined, revision = drain?.job.revision): object {
  const leaves = drain !== undefined && !drain.job.only;
  const hadCordon = node.drain?.cordon === true;
  const cordon = drain !== undefined && !leaves && drain.stage !== 'drained' && (hadCordon || !node.cordoned);
  const mayLabel = node.exclusion === undefined || node.exclusion === OUR_EXCLUSION;
  const others = node.taints.filter(({ key }) => key !== RETIRE_TAINT.key);
  return {
    metadata: {
      resourceVersion: node.resourceVersion,
      ...(mayLabel && { labels: { [EXCLUSION_LABEL]: leaves && hasBegun(drain) ? OUR_EXCLUSION : null } }),
      annotations: {
        [RETIREMENT_ANNOTATION]: drain ? JSON.stringify({ ...drain, cordon }) : null,
        ...(revision !== undefined && { [REVISION_ANNOTATION]: `${revision}` }),
      },
    },
    spec: {
      taints: leaves ? [...others, RETIRE_TAINT] : others,
      ...((cordon || hadCordon) && { unschedulable: cordon || null }),
    },
  };
}

/** The node's finalizers with ours. None can be added to a node that is being deleted. */
export function guardedFinalizers({ finalizers, deletedAtMs }: DrainMarks): readonly string[] {
  return deletedAtMs !== undefined || finalizers.includes(FINALIZER) ? finalizers : [...finalizers, FINALIZER];
}

export function unguardPatch({ resourceVersion, finalizers }: MarkedNode): object {
  return { metadata: { resourceVersion, finalizers: finalizers.filter((name) => name !== FINALIZER) } };
}
