import { MINUTE_MS } from '../../shared/model/time.ts';
import { type KubeApi, unless } from '../kube/api.ts';
import type { Lease } from '../kube/lease.ts';
import { RESOURCES } from '../kube/resources.ts';

export const KARPENTER_LEASE = 'karpenter-leader-election';
export const KARPENTER_NAMESPACES: readonly string[] = ['kube-system', 'karpenter'];
/** Well past the Lease's own duration, so that a restart or a skewed clock does not look like a removal. */
const LIVE_MS = 2 * MINUTE_MS;

export async function isKarpenterLive(kube: KubeApi, namespaces: readonly string[], nowMs: number): Promise<boolean> {
  const isLiveIn = async (namespace: string): Promise<boolean> => {
    const ref = { resource: RESOURCES.leases, namespace, name: KARPENTER_LEASE };
    const lease = await kube.get<Lease>(ref).catch(unless(404));
    return nowMs - Date.parse(lease?.spec?.renewTime ?? '') < LIVE_MS;
  };
  return (await Promise.all(namespaces.map(isLiveIn))).includes(true);
}
