import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { formatQuantity } from '../../shared/model/quantity.ts';
import type { Report } from '../../shared/protocol/commands.ts';
import { idOf, type Manifest } from '../facts/manifests.ts';
import { mergeDiff } from './merge-diff.ts';

interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False';
  readonly reason: string;
  readonly message: string;
  readonly observedGeneration?: number;
  readonly lastTransitionTime: string;
}

/** What to show on a pool or class. The fields are those of Karpenter's CRDs, which may be the ones installed. */
interface Finding {
  readonly fields: Record<string, unknown>;
  readonly problem?: { readonly reason: string; readonly message: string };
  /** Conditions that hold now. */
  readonly conditions?: readonly Pick<Condition, 'type' | 'reason' | 'message'>[];
}

function cannotLaunch(message: string | undefined): Finding['problem'] {
  return message === undefined ? undefined : { reason: 'CannotLaunch', message };
}

function poolFinding(name: string, report: Report | undefined): Finding | undefined {
  const pool = report?.pools.find((one) => one.name === name);
  if (!pool) return undefined;
  const resources = Object.entries(pool.resources).map(([key, amount]) => [key, formatQuantity(key, amount)]);
  const fields = { resources: Object.fromEntries(resources), nodes: pool.resources.nodes ?? 0 };
  return { fields, problem: cannotLaunch(pool.problem), conditions: pool.conditions };
}

function classFinding(name: string, report: Report | undefined): Finding | undefined {
  const found = report?.classes.find((one) => one.name === name);
  if (!found || (found.subnets.length === 0 && found.problem === undefined)) return undefined;
  const subnets = found.subnets.map(({ id, zone }) => ({ id, zone }));
  return { fields: { subnets }, problem: cannotLaunch(found.problem) };
}

function findingFor(manifest: Manifest, view: ClusterView, report: Report | undefined): Finding | undefined {
  const { kind } = manifest.resource;
  // The older kinds belong to a Karpenter whose status has another form. They get Events only.
  if (kind !== 'NodePool' && kind !== 'EC2NodeClass' && kind !== 'NodeOverlay') return undefined;
  const unreadable = view.unreadable.get(idOf(manifest));
  if (unreadable) return { fields: {}, problem: { reason: 'Unreadable', message: unreadable.problem } };
  if (kind === 'NodeOverlay') return { fields: {} };
  return kind === 'NodePool' ? poolFinding(manifest.name, report) : classFinding(manifest.name, report);
}

/** The merge patch for an object's status, if it needs one. Other conditions and fields are left as they are. */
export function statusPatch(
  manifest: Manifest,
  view: ClusterView,
  report: Report | undefined,
  nowMs: number,
): object | undefined {
  const finding = findingFor(manifest, view, report);
  if (!finding) return undefined;
  const { metadata, status: stored } = manifest.object;
  const current: { conditions?: Condition[] } = stored ?? {};
  const before = current.conditions?.find(({ type }) => type === 'Ready');
  const status = finding.problem ? 'False' : 'True';
  const ready: Condition = {
    type: 'Ready',
    status,
    reason: finding.problem?.reason ?? 'Ready',
    message: finding.problem?.message ?? '',
    ...(metadata?.generation !== undefined && { observedGeneration: metadata.generation }),
    lastTransitionTime:
      before?.status === status ? before.lastTransitionTime : new Date(nowMs).toISOString().replace(/\.\d+Z$/, 'Z'),
  };
  const conditions = [...(current.conditions ?? []).filter(({ type }) => type !== 'Ready'), ready];
  return mergeDiff(current, { ...current, ...finding.fields, conditions });
}
