import * as z from 'zod';
import { NodeTerm } from './pods.ts';

/** A PersistentVolumeClaim. Its key is `namespace/name`. */
export const Claim = z.object({
  /** Absent when the claim leaves it to the default class; empty when it asks for no class. */
  storageClass: z.string().optional(),
  volume: z.string().optional(),
  /** The node that the scheduler chose while the volume is being made. */
  selectedNode: z.string().optional(),
  deleting: z.boolean().optional(),
  lost: z.boolean().optional(),
});
export type Claim = z.infer<typeof Claim>;

/** In-tree EBS volumes and classes appear under the CSI driver that serves them. */
export const Volume = z.object({ driver: z.string().optional(), nodeTerms: z.array(NodeTerm) });
export type Volume = z.infer<typeof Volume>;

export const StorageClass = z.object({
  driver: z.string(),
  waitsForConsumer: z.boolean(),
  isDefault: z.boolean(),
  allowedTopologies: z.array(NodeTerm),
});
export type StorageClass = z.infer<typeof StorageClass>;

export const VolumeAttachment = z.object({ driver: z.string(), nodeName: z.string(), volume: z.string().optional() });
export type VolumeAttachment = z.infer<typeof VolumeAttachment>;
