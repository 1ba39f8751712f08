import * as z from 'zod';
import { parseDuration } from '../../model/duration.ts';
import type { Kubelet } from '../../model/node-classes.ts';
import { Count, defined } from '../metadata.ts';
import { quoted, refuse } from '../parse.ts';
import { amountsOf, Quantity, ResourceList } from '../quantities.ts';
import { ignored } from '../schema-walk.ts';

const RESERVABLE = ['cpu', 'memory', 'ephemeral-storage', 'pid'];
const SIGNALS = [
  'memory.available',
  'nodefs.available',
  'nodefs.inodesFree',
  'imagefs.available',
  'imagefs.inodesFree',
  'pid.available',
];

function onlyKeys(allowed: string[]): (context: z.core.ParsePayload<object>) => void {
  return (context) => {
    for (const key of Object.keys(context.value)) {
      if (!allowed.includes(key)) refuse(context, [key], `is not one of ${allowed.join(', ')}`);
    }
  };
}

export const Duration = z.string().refine((text) => parseDuration(text) !== undefined, {
  error: ({ input }) => `${quoted(input)} is not a duration such as 30s, 5m or 720h`,
});

const Threshold = z
  .string()
  .refine((text) => /^(100(\.0+)?|\d{1,2}(\.\d+)?)%$/.test(text) || Quantity.safeParse(text).success, {
    error: ({ input }) => `${quoted(input)} is neither a quantity nor a percentage`,
  });
const Thresholds = z.record(z.string(), Threshold).check(onlyKeys(SIGNALS));
const Reserved = ResourceList.check(onlyKeys(RESERVABLE));
const Percent = Count.max(100);

export const RawKubelet = z
  .object({
    maxPods: Count.optional(),
    podsPerCore: Count.optional(),
    kubeReserved: Reserved.optional(),
    systemReserved: Reserved.optional(),
    evictionHard: Thresholds.optional(),
    evictionSoft: Thresholds.optional(),
    evictionSoftGracePeriod: z.record(z.string(), Duration).check(onlyKeys(SIGNALS)).optional(),
    evictionMaxPodGracePeriod: z.int().optional(),
    imageGCHighThresholdPercent: Percent.optional(),
    imageGCLowThresholdPercent: Percent.optional(),
    cpuCFSQuota: z.boolean().optional(),
    clusterDNS: z.array(z.string().regex(/^[0-9a-fA-F.:]+$/, 'is not an IP address')).optional(),
    containerRuntime: ignored(z.string()),
  })
  .check((context) => {
    const { evictionSoft = {}, evictionSoftGracePeriod = {} } = context.value;
    const { imageGCHighThresholdPercent: high, imageGCLowThresholdPercent: low } = context.value;
    for (const signal of SIGNALS) {
      if (signal in evictionSoft === signal in evictionSoftGracePeriod) continue;
      refuse(context, ['evictionSoft', signal], 'must be set in both evictionSoft and evictionSoftGracePeriod');
    }
    if (high !== undefined && low !== undefined && high <= low) {
      refuse(context, ['imageGCHighThresholdPercent'], 'must be above imageGCLowThresholdPercent');
    }
  });

export function kubeletOf(raw: z.infer<typeof RawKubelet>): Kubelet {
  const { containerRuntime: _, kubeReserved, systemReserved, ...settings } = raw;
  return defined({
    ...settings,
    kubeReserved: kubeReserved && amountsOf(kubeReserved),
    systemReserved: systemReserved && amountsOf(systemReserved),
  });
}
