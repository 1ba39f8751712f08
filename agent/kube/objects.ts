import type { Taint } from '../../shared/model/taints.ts';
import type { KubeObject } from './api.ts';

/** The fields that the agent reads for itself. Facts are read by shared/kubernetes. */
export interface RawObject extends KubeObject {
  metadata?: KubeObject['metadata'] & {
    generation?: number;
    creationTimestamp?: string;
    deletionTimestamp?: string;
    finalizers?: string[];
    managedFields?: { time?: string }[];
  };
  spec?: unknown;
  status?: unknown;
}

export interface RawNode extends RawObject {
  spec?: { unschedulable?: boolean; taints?: Taint[] };
}

export interface RawPod extends RawObject {
  spec?: { nodeName?: string };
  status?: { conditions?: { type: string; status?: string }[] };
}

/** `namespace/name`, or `name` for an object outside any namespace. */
export function keyOf({ metadata }: KubeObject): string {
  return metadata?.namespace ? `${metadata.namespace}/${metadata.name}` : (metadata?.name ?? '');
}

export function splitKey(key: string): { namespace?: string; name: string } {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** Splits `Kind/namespace/name` into the kind and the object's key. */
export function splitKind(id: string): { kind: string; key: string } {
  const slash = id.indexOf('/');
  return { kind: id.slice(0, slash), key: id.slice(slash + 1) };
}

/** When it was last written, as far as its own metadata tells. */
export function modifiedAtMs({ metadata }: RawObject): number {
  const times = [metadata?.creationTimestamp, ...(metadata?.managedFields ?? []).map(({ time }) => time)];
  return Math.max(...times.map((time) => Date.parse(time ?? '') || 0));
}

/** A copy that is fit to keep: field ownership is often the larger half of an object. */
export function withoutManagedFields<Item extends RawObject>(object: Item): Item {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}
