import * as z from 'zod';
import { Retirement } from '../model/disruption.ts';
import { GATE_TAINT } from '../model/names.ts';
import type { Node } from '../model/nodes.ts';
import { Taint } from '../model/taints.ts';
import { AnnotatedMetadata, Conditions, Count, defined, holds, Metadata, timeOf } from './metadata.ts';
import { amountsOf, ResourceList, withoutZeros } from './quantities.ts';
import { reader } from './reader.ts';

/** With the value "true", it says that a node's cordon is the gate's and not an operator's. */
export const GATE_CORDON_ANNOTATION = 'joinery.dev/gate-cordon';

export const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
const DO_NOT_CONSOLIDATE = 'karpenter.sh/do-not-consolidate';
/** The agent's marks. The first two are "true" or absent, and the third is a `Retirement` in JSON. */
export const HOLDING_ANNOTATION = 'joinery.dev/holding';
export const PROVEN_ANNOTATION = 'joinery.dev/proven';
export const RETIREMENT_ANNOTATION = 'joinery.dev/retirement';

/** `Ready`, and the conditions of the EKS node monitoring agent. */
const HEALTH_CONDITIONS = [
  'Ready',
  'AcceleratedHardwareReady',
  'ContainerRuntimeReady',
  'KernelReady',
  'NetworkingReady',
  'StorageReady',
];

function longestIllness(conditions: Conditions = []): Node['unhealthy'] {
  return conditions
    .filter(({ type, status }) =>
      status === 'False' ? HEALTH_CONDITIONS.includes(type) : type === 'Ready' && status === 'Unknown',
    )
    .flatMap(({ type, lastTransitionTime }) => {
      const sinceMs = timeOf(lastTransitionTime);
      return sinceMs === undefined ? [] : [{ condition: type, sinceMs }];
    })
    .sort((a, b) => a.sinceMs - b.sinceMs)[0];
}

/** Anyone may edit an annotation, so one that is damaged counts as absent. */
export function fromAnnotation<Schema extends z.ZodType>(
  schema: Schema,
  text: string | undefined,
): z.output<Schema> | undefined {
  if (text === undefined) return undefined;
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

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
    const marked = (key: string): true | undefined => metadata.annotations?.[key] === 'true' || undefined;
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
      createdAtMs: timeOf(metadata.creationTimestamp),
      doNotDisrupt: marked(DO_NOT_DISRUPT) ?? marked(DO_NOT_CONSOLIDATE),
      unhealthy: longestIllness(status.conditions),
      holding: marked(HOLDING_ANNOTATION),
      proven: marked(PROVEN_ANNOTATION),
      retirement: fromAnnotation(Retirement, metadata.annotations?.[RETIREMENT_ANNOTATION]),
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
