import * as z from 'zod';
import { GATE_TAINT } from '../model/names.ts';
import type { Node } from '../model/nodes.ts';
import { Taint } from '../model/taints.ts';
import { AnnotatedMetadata, Conditions, Count, defined, holds, Metadata } from './metadata.ts';
import { amountsOf, ResourceList, withoutZeros } from './quantities.ts';
import { reader } from './reader.ts';

/** With the value "true", it says that a node's cordon is the gate's and not an operator's. */
export const GATE_CORDON_ANNOTATION = 'joinery.dev/gate-cordon';

export function taintOf({ key, value, effect }: Taint): Taint {
  return value ? { key, value, effect } : { key, effect };
}

export const nodeReader = reader({
  scope: 'cluster',
  schema: z.object({
    metadata: AnnotatedMetadata,
    spec: z
      .object({
        providerID: z.string().optional(),
        unschedulable: z.boolean().optional(),
        taints: z.array(Taint).nullish(),
      })
      .optional(),
    status: z
      .object({
        capacity: ResourceList.optional(),
        allocatable: ResourceList.optional(),
        conditions: Conditions.optional(),
      })
      .optional(),
  }),
  read({ metadata, spec = {}, status = {} }) {
    const taints = spec.taints?.map(taintOf) ?? [];
    const cordoned = spec.unschedulable ?? false;
    const node = defined<Node>({
      instanceId: spec.providerID?.match(/^aws:\/\/.*\/(i-[^/]+)$/)?.[1],
      labels: metadata.labels ?? {},
      taints,
      capacity: withoutZeros(amountsOf(status.capacity ?? status.allocatable)),
      allocatable: withoutZeros(amountsOf(status.allocatable ?? status.capacity)),
      ready: holds(status.conditions, 'Ready'),
      cordoned,
      gated:
        taints.some(({ key }) => key === GATE_TAINT.key) ||
        (cordoned && metadata.annotations?.[GATE_CORDON_ANNOTATION] === 'true'),
      deleting: Boolean(metadata.deletionTimestamp),
    });
    return [{ kind: 'node', key: metadata.name, value: node }];
  },
});

const Driver = z.object({ name: z.string(), allocatable: z.object({ count: Count.optional() }).optional() });

export const csiNodeReader = reader({
  scope: 'cluster',
  schema: z.object({ metadata: Metadata, spec: z.object({ drivers: z.array(Driver).nullish() }).optional() }),
  read({ metadata, spec }) {
    const limits = (spec?.drivers ?? []).map(({ name, allocatable }) => [name, allocatable?.count ?? null]);
    return [{ kind: 'csiNode', key: metadata.name, value: { limits: Object.fromEntries(limits) } }];
  },
});
