import { type Taint, type Toleration, tolerates } from '../../model/taints.ts';
import { podSpecSource } from '../explain/fact.ts';
import type { Filter } from './rule.ts';

export const CORDON_TAINT: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export function isSoft({ effect }: Taint): boolean {
  return effect === 'PreferNoSchedule';
}

export function untolerated(
  tolerations: readonly Toleration[],
  taints: readonly Taint[],
  includingSoft = false,
): Taint | undefined {
  return taints.find((taint) => (includingSoft || !isSoft(taint)) && !tolerates(tolerations, taint));
}

export function taintText({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}

export const taints: Filter<Taint> = {
  code: 'taint',
  check: (ask, node) => untolerated(ask.group.shape.tolerations, node.taints, ask.avoidsSoftTaints),
  explain: (taint, { group }) => [
    { text: `the pod does not tolerate ${taintText(taint)}`, source: podSpecSource(group.workload, 'tolerations') },
  ],
};
