import * as z from 'zod';
import { Labels } from './labels.ts';
import { Resources } from './resources.ts';
import { Taint } from './taints.ts';

/** Its key is its name. Names are reused, so instances are matched to nodes by `instanceId`. */
export const Node = z.object({
  instanceId: z.string().optional(),
  labels: Labels,
  taints: z.array(Taint),
  capacity: Resources,
  allocatable: Resources,
  ready: z.boolean(),
  cordoned: z.boolean(),
  /** It still carries the gate's taint or the gate's cordon. */
  gated: z.boolean(),
  deleting: z.boolean(),
});
export type Node = z.infer<typeof Node>;

/** Volumes that each registered driver can attach; null for no limit. Its key is the node's name. */
export const CsiNode = z.object({ limits: z.record(z.string(), z.number().nullable()) });
export type CsiNode = z.infer<typeof CsiNode>;

export const CapacityType = z.enum(['on-demand', 'spot']);
export type CapacityType = z.infer<typeof CapacityType>;
