import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import type { Taint } from '../../../shared/model/taints.ts';
import { daemonSetsFor } from '../../../shared/planner/live-check.ts';
import type { Manifest } from '../../support/rig-objects.ts';

interface Cluster {
  readonly view: ClusterView;
  readonly objects: readonly Manifest[];
}

export function keyOf({ metadata }: Manifest): string {
  return `${metadata.namespace}/${metadata.name}`;
}

export function ofKind(objects: readonly Manifest[], kind: string): Manifest[] {
  return objects.filter((object) => object.kind === kind);
}

/** A pod of each DaemonSet, and whether the planner expects it on the node. */
export function daemonPodsFor(
  { view, objects }: Cluster,
  { metadata, spec }: Manifest,
): { pod: Manifest; belongs: boolean }[] {
  const expected = daemonSetsFor(view, metadata.labels ?? {}, (spec as { taints?: Taint[] }).taints ?? []);
  return ofKind(objects, 'DaemonSet').map((set) => {
    const { template } = set.spec as { template: { metadata: object; spec: object } };
    const identity = { name: `${metadata.name}-${set.metadata.name}`, namespace: set.metadata.namespace };
    const ownerReferences = [
      { apiVersion: set.apiVersion, kind: set.kind, name: set.metadata.name, uid: keyOf(set), controller: true },
    ];
    const podMetadata = { ...template.metadata, ...identity, ownerReferences };
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: podMetadata, spec: template.spec };
    return { pod, belongs: expected.includes(`DaemonSet/${keyOf(set)}`) };
  });
}

/** The expected DaemonSet pods of the nodes among these objects, bound already. */
export function boundDaemons(cluster: Cluster, objects: readonly Manifest[]): Manifest[] {
  return ofKind(objects, 'Node').flatMap((node) =>
    daemonPodsFor(cluster, node)
      .filter(({ belongs }) => belongs)
      .map(({ pod }) => ({ ...pod, spec: { ...(pod.spec as object), nodeName: node.metadata.name } })),
  );
}
