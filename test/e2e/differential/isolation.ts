import { LABEL } from '../../../shared/model/names.ts';
import type { Manifest } from '../../support/rig-objects.ts';
import { TIER } from './world.ts';

/*
 * Many cases share one scheduler. Each counts over topology keys that only its own nodes carry, so affinity and spread
 * see nothing of the others. Pods are steered by an extended resource, which no rule but resource fit looks at.
 */

const TOPOLOGY_KEYS = [LABEL.zone, LABEL.hostname, LABEL.arch, TIER];

function privateKey(seed: number, key: string): string {
  return `s${seed}.${key}`;
}

function mark(target: string | number): string {
  return `differential.test/to-${target}`;
}

export function isolatedNode(seed: number, node: Manifest): Manifest {
  const { name, labels = {} } = node.metadata;
  const copies = TOPOLOGY_KEYS.filter((key) => key in labels).map((key) => [privateKey(seed, key), labels[key]]);
  const status = node.status as { allocatable: object };
  const allocatable = { ...status.allocatable, [mark(seed)]: '1000', [mark(name)]: '1000' };
  return {
    ...node,
    metadata: { name, labels: { ...labels, ...Object.fromEntries(copies) } },
    status: { ...status, allocatable, capacity: allocatable },
  };
}

/** Without a node's name, the pod can go to any node of its case. */
export function isolatedPod(seed: number, pod: Manifest, nodeName?: string): Manifest {
  const spec = JSON.parse(JSON.stringify(pod.spec), (key, value) =>
    key === 'topologyKey' ? privateKey(seed, value) : value,
  );
  const { resources } = spec.containers[0];
  resources.limits = { ...resources.limits, [mark(nodeName ?? seed)]: '1' };
  return { ...pod, spec };
}

export function withoutMarks(requests: Readonly<Record<string, number>>): Record<string, number> {
  return Object.fromEntries(Object.entries(requests).filter(([name]) => !name.startsWith(mark(''))));
}
