import { labelValue, selects } from '../../shared/model/labels.ts';
import type { NodeTerm, PodShape } from '../../shared/model/pods.ts';
import { type Taint, tolerates } from '../../shared/model/taints.ts';
import type { Node } from './objects.ts';

export function labelOf(node: Node, key: string): string | undefined {
  return node.metadata.labels && labelValue(node.metadata.labels, key);
}

export function matchesTerm({ labels, fields }: NodeTerm, { metadata }: Node): boolean {
  if (labels.length + fields.length === 0) return false;
  return selects(labels, metadata.labels ?? {}) && selects(fields, { 'metadata.name': metadata.name });
}

export function matchesNodeAffinity({ nodeSelector, nodeTerms }: PodShape, node: Node): boolean {
  for (const key in nodeSelector) if (labelOf(node, key) !== nodeSelector[key]) return false;
  return nodeTerms.length === 0 || nodeTerms.some((term) => matchesTerm(term, node));
}

export function taintsOf(node: Node): readonly Taint[] {
  return (node.spec?.taints ?? []) as Taint[];
}

export function untoleratedTaint({ tolerations }: PodShape, node: Node): Taint | undefined {
  return taintsOf(node).find((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(tolerations, taint));
}
