import type { KubeApi } from '../../agent/kube/api.ts';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { EBS_DRIVER, LABEL } from '../../shared/model/names.ts';
import { PatientClient } from './client.ts';
import type { Claim, Draft, Node, StorageClass } from './objects.ts';

export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
export const NO_PROVISIONER = 'kubernetes.io/no-provisioner';

export function driverOf({ provisioner }: StorageClass): string {
  return provisioner === 'kubernetes.io/aws-ebs' ? EBS_DRIVER : provisioner;
}

function volumeFor({ metadata, spec }: Claim, storageClass: StorageClass, zone: string | undefined): Draft {
  const { namespace, name, uid } = metadata;
  const inZone = { nodeSelectorTerms: [{ matchExpressions: [{ key: LABEL.zone, operator: 'In', values: [zone] }] }] };
  return {
    metadata: { name: `pvc-${uid}` },
    spec: {
      accessModes: spec.accessModes,
      volumeMode: spec.volumeMode,
      capacity: spec.resources?.requests,
      storageClassName: storageClass.metadata.name,
      claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name, uid },
      csi: { driver: driverOf(storageClass), volumeHandle: `vol-${uid}` },
      nodeAffinity: zone && { required: inZone },
    },
  };
}

/** Stands in for every CSI driver's provisioner. An EBS volume is made in the zone of its first consumer. */
export function fakeProvisioner(kube: KubeApi): { stop(): void } {
  const client = new PatientClient(kube);
  const begun = new Set<string>();

  async function zoneFor(storageClass: StorageClass, nodeName: string | undefined): Promise<string | undefined> {
    if (driverOf(storageClass) !== EBS_DRIVER) return undefined;
    if (!nodeName) return storageClass.allowedTopologies?.[0]?.matchLabelExpressions?.[0]?.values[0];
    const node = await client.call((api) => api.get<Node>({ resource: RESOURCES.nodes, name: nodeName }));
    return node?.metadata.labels?.[LABEL.zone];
  }

  async function provision(claim: Claim): Promise<void> {
    const storageClass = classes.get(claim.spec.storageClassName ?? '');
    if (claim.spec.volumeName || !storageClass || storageClass.provisioner === NO_PROVISIONER) return;
    const nodeName = claim.metadata.annotations?.[SELECTED_NODE];
    if ((storageClass.volumeBindingMode === 'WaitForFirstConsumer' && !nodeName) || begun.has(claim.metadata.uid))
      return;
    begun.add(claim.metadata.uid);
    const volume = volumeFor(claim, storageClass, await zoneFor(storageClass, nodeName));
    await client.call((api) => api.create(RESOURCES.persistentVolumes, volume));
  }

  const claims = client.mirror<Claim>(RESOURCES.persistentVolumeClaims, (claim) => claim && provision(claim));
  const classes = client.mirror<StorageClass>(RESOURCES.storageClasses, () => claims.forEach(provision));
  return { stop: () => client.stop() };
}
