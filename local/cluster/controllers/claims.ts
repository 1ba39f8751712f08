import { RESOURCES } from '../../../agent/kube/resources.ts';
import { parseQuantity } from '../../../shared/model/quantity.ts';
import { defaultStorageClass } from '../admission.ts';
import type { ApiServer } from '../api-server.ts';
import { type Claim, keyOf, objectKey, ownedBy, type Pod, refTo, type StorageClass, type Volume } from '../objects.ts';
import type { Store } from '../store.ts';
import { workQueue } from '../timers.ts';
import { type Context, tryCreate } from './context.ts';

const { persistentVolumeClaims: CLAIMS, persistentVolumes: VOLUMES } = RESOURCES;

export function waitsForConsumer(store: Store, { spec }: Claim): boolean {
  const storageClass = store.get<StorageClass>(RESOURCES.storageClasses, spec.storageClassName ?? '');
  return storageClass?.volumeBindingMode === 'WaitForFirstConsumer';
}

/** Unclaimed volumes that could serve the claim. */
export function freeVolumesFor(store: Store, { spec: wanted }: Claim): Volume[] {
  const bytes = (amounts: Record<string, string> | undefined): number =>
    parseQuantity('storage', amounts?.storage ?? 0);
  return store
    .all<Volume>(VOLUMES)
    .filter(({ spec }) => !spec.claimRef && (spec.storageClassName ?? '') === (wanted.storageClassName ?? ''))
    .filter(({ spec }) => bytes(spec.capacity) >= bytes(wanted.resources?.requests));
}

export function reserveVolume(server: ApiServer, volume: Volume, { metadata: { namespace, name, uid } }: Claim): void {
  server.patch(refTo(VOLUMES, volume), { spec: { claimRef: { kind: CLAIMS.kind, namespace, name, uid } } });
}

function runBinder({ server, timers }: Context): void {
  const { store } = server;
  const reserved = new Map<string, Volume>();
  const volumeFor = (claim: Claim): Volume | undefined => {
    if (claim.spec.volumeName) return store.get<Volume>(VOLUMES, claim.spec.volumeName);
    const volume = reserved.get(objectKey(claim));
    if (volume && (volume.spec.claimRef?.uid ?? claim.metadata.uid) === claim.metadata.uid) return volume;
    return waitsForConsumer(store, claim) ? undefined : freeVolumesFor(store, claim)[0];
  };
  const enqueue = workQueue(timers, (key) => {
    const found = store.get<Claim>(CLAIMS, key);
    if (found?.status?.phase !== 'Pending') return;
    const ref = refTo(CLAIMS, found);
    const storageClassName =
      found.spec.storageClassName ?? (found.spec.volumeName ? undefined : defaultStorageClass(store));
    const claim = server.patch<Claim>(ref, { spec: { storageClassName } });
    const volume = volumeFor(claim);
    if (!volume) return;
    reserveVolume(server, volume, claim);
    server.patch(refTo(VOLUMES, volume), { status: { phase: 'Bound' } }, 'status');
    const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
    server.patch(ref, { metadata: { annotations }, spec: { volumeName: volume.metadata.name } });
    server.patch(ref, { status: { phase: 'Bound' } }, 'status');
  });
  const enqueueAll = (): void => store.all(CLAIMS).map(objectKey).forEach(enqueue);
  store.subscribe(CLAIMS, (claim) => claim && enqueue(objectKey(claim)));
  store.subscribe(RESOURCES.storageClasses, enqueueAll);
  store.subscribe<Volume>(VOLUMES, (volume, previous) => {
    const claimRef = (volume ?? previous)?.spec.claimRef;
    if (!claimRef) return enqueueAll();
    const key = keyOf(claimRef.namespace, claimRef.name ?? '');
    if (volume) reserved.set(key, volume);
    else reserved.delete(key);
    enqueue(key);
  });
}

function runEphemeralClaims({ server, timers }: Context): void {
  const enqueue = workQueue(timers, (key) => {
    const pod = server.store.get<Pod>(RESOURCES.pods, key);
    if (!pod) return;
    for (const { name, ephemeral } of pod.spec.volumes ?? []) {
      if (!ephemeral?.volumeClaimTemplate) continue;
      const metadata = {
        ...ephemeral.volumeClaimTemplate.metadata,
        name: `${pod.metadata.name}-${name}`,
        namespace: pod.metadata.namespace,
        ownerReferences: ownedBy(RESOURCES.pods, pod),
      };
      tryCreate(server, CLAIMS, { metadata, spec: ephemeral.volumeClaimTemplate.spec });
    }
  });
  server.store.subscribe<Pod>(RESOURCES.pods, (pod, previous) => {
    if (!previous && pod?.spec.volumes?.some((volume) => volume.ephemeral)) enqueue(objectKey(pod));
  });
  // Pod names are reused here, so a predecessor's claim may have been in the way.
  server.store.subscribe(CLAIMS, (claim, previous) => {
    const owner = previous?.metadata.ownerReferences?.[0];
    if (!claim && owner?.kind === 'Pod') enqueue(keyOf(previous?.metadata.namespace, owner.name));
  });
}

export function runClaimControllers(context: Context): void {
  runBinder(context);
  runEphemeralClaims(context);
}
