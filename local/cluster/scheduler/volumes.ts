import { RESOURCES } from '../../../agent/kube/resources.ts';
import type { Requirement } from '../../../shared/model/labels.ts';
import { EBS_DRIVER } from '../../../shared/model/names.ts';
import type { ApiServer } from '../api-server.ts';
import { freeVolumesFor, reserveVolume, waitsForConsumer } from '../controllers/claims.ts';
import { labelOf, matchesTerm } from '../node-matching.ts';
import { type Claim, type CsiNode, type Node, refTo, type StorageClass, type Volume } from '../objects.ts';
import { driverOf, NO_PROVISIONER, SELECTED_NODE } from '../provisioner.ts';
import type { Store } from '../store.ts';
import type { Filter } from './attempt.ts';
import type { PodInfo } from './cache.ts';

const claimAt = (store: Store, key: string): Claim | undefined => store.get(RESOURCES.persistentVolumeClaims, key);
const volumeOf = (store: Store, { spec }: Claim): Volume | undefined =>
  store.get(RESOURCES.persistentVolumes, spec.volumeName ?? '');
const classOf = (store: Store, { spec }: Claim): StorageClass | undefined =>
  store.get(RESOURCES.storageClasses, spec.storageClassName ?? '');

export function unboundClaims(store: Store, { claims }: PodInfo): Claim[] {
  return claims.flatMap((key) => claimAt(store, key) ?? []).filter(({ spec }) => !spec.volumeName);
}

function reaches({ spec }: Volume, node: Node): boolean {
  const requirements = (written: object[] = []): Requirement[] =>
    written.map((one) => ({ values: [], ...one }) as unknown as Requirement);
  const terms = spec.nodeAffinity?.required?.nodeSelectorTerms;
  return terms?.some((term) => matchesTerm({ labels: requirements(term.matchExpressions), fields: [] }, node)) ?? true;
}

function canProvision(storageClass: StorageClass | undefined, node: Node): boolean {
  if (!storageClass || storageClass.provisioner === NO_PROVISIONER) return false;
  if (!storageClass.allowedTopologies?.length) return true;
  return storageClass.allowedTopologies.some(({ matchLabelExpressions }) =>
    matchLabelExpressions?.every(({ key, values }) => values.includes(labelOf(node, key) ?? '')),
  );
}

function claimProblem(store: Store, key: string): string | undefined {
  const claim = claimAt(store, key);
  const named = `persistentvolumeclaim "${key.split('/')[1]}"`;
  if (!claim) return `${named} not found`;
  if (claim.status?.phase === 'Lost')
    return `${named} bound to non-existent persistentvolume "${claim.spec.volumeName}"`;
  if (claim.metadata.deletionTimestamp) return `${named} is being deleted`;
  if (claim.spec.volumeName ? volumeOf(store, claim) : waitsForConsumer(store, claim)) return undefined;
  return 'pod has unbound immediate PersistentVolumeClaims';
}

export const volumeBinding: Filter = ({ store, info }) => {
  if (info.claims.length === 0) return undefined;
  const problem = info.claims.map((key) => claimProblem(store, key)).find(Boolean);
  if (problem) return problem;
  const bound = info.claims.flatMap((key) => claimAt(store, key) ?? []).flatMap((c) => volumeOf(store, c) ?? []);
  const unbound = unboundClaims(store, info).map((claim) => ({ claim, free: freeVolumesFor(store, claim) }));
  return ({ node, name }) => {
    if (!bound.every((volume) => reaches(volume, node))) return "node(s) didn't match PersistentVolume's node affinity";
    const served = unbound.every(
      ({ claim, free }) =>
        (claim.metadata.annotations?.[SELECTED_NODE] ?? name) === name &&
        (free.some((volume) => reaches(volume, node)) || canProvision(classOf(store, claim), node)),
    );
    return served ? undefined : "node(s) didn't find available persistent volumes to bind";
  };
};

function claimDriver(store: Store, key: string): string | undefined {
  const claim = claimAt(store, key);
  if (!claim) return undefined;
  const volume = volumeOf(store, claim);
  if (volume) return volume.spec.awsElasticBlockStore ? EBS_DRIVER : volume.spec.csi?.driver;
  const storageClass = classOf(store, claim);
  return storageClass && driverOf(storageClass);
}

/** As in kube-scheduler, a node whose driver has not registered yet has no limit. */
export const volumeLimits: Filter = ({ store, info }) => {
  if (info.claims.length === 0) return undefined;
  return ({ name, load }, guests) => {
    const drivers = store.get<CsiNode>(RESOURCES.csiNodes, name)?.spec.drivers ?? [];
    const attached = new Set([...load.pods.values(), ...guests].flatMap(({ claims }) => claims));
    const exceeded = drivers.some(({ name: driver, allocatable }) => {
      const count = (keys: string[]): number => keys.filter((key) => claimDriver(store, key) === driver).length;
      const added = count([...new Set(info.claims)].filter((key) => !attached.has(key)));
      return added > 0 && added + count([...attached]) > (allocatable?.count ?? Number.POSITIVE_INFINITY);
    });
    return exceeded ? 'node(s) exceed max volume count' : undefined;
  };
};

/** Takes a free volume for each unbound claim, or asks the provisioner for one on this node. */
export function requestVolumes(server: ApiServer, info: PodInfo, node: Node): void {
  for (const claim of unboundClaims(server.store, info)) {
    const volume = freeVolumesFor(server.store, claim).find((free) => reaches(free, node));
    if (volume) reserveVolume(server, volume, claim);
    else selectNode(server, claim, node.metadata.name);
  }
}

export function selectNode(server: ApiServer, claim: Claim, nodeName: string | null): void {
  const metadata = { annotations: { [SELECTED_NODE]: nodeName } };
  server.patch(refTo(RESOURCES.persistentVolumeClaims, claim), { metadata });
}
