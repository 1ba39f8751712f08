import { RESOURCES } from '../../../agent/kube/resources.ts';
import { TEMPLATE_HASH_LABEL } from '../../../shared/kubernetes/pod.ts';
import { contentHash } from '../../../shared/model/hash.ts';
import { mergePatch } from '../merge-patch.ts';
import { type Deployment, type Draft, ownedBy, type PodTemplate, type ReplicaSet, refTo } from '../objects.ts';
import { type Context, control, setStatus, tryCreate } from './context.ts';

function templateHash(template: PodTemplate | undefined): string {
  const bare = mergePatch(template, { metadata: { labels: { [TEMPLATE_HASH_LABEL]: null }, creationTimestamp: null } });
  return contentHash(bare).slice(0, 10);
}

export function replicaSetFor(deployment: Deployment, replicas: number, givenHash?: string): Draft {
  const { metadata, spec } = deployment;
  const hash = givenHash ?? templateHash(spec.template);
  const labels = { ...spec.template.metadata?.labels, [TEMPLATE_HASH_LABEL]: hash };
  return {
    metadata: {
      name: `${metadata.name}-${hash}`,
      namespace: metadata.namespace,
      labels,
      ownerReferences: ownedBy(RESOURCES.deployments, deployment),
    },
    spec: {
      replicas,
      selector: mergePatch(spec.selector, { matchLabels: { [TEMPLATE_HASH_LABEL]: hash } }),
      template: mergePatch(spec.template, { metadata: { labels } }),
    },
  };
}

/** How far a rollout may go above and below the wanted count. */
function leeway({ spec: { replicas = 1, strategy } }: Deployment): { surge: number; unavailable: number } {
  if (strategy?.type === 'Recreate') return { surge: 0, unavailable: replicas };
  const amount = (value: number | string = '25%'): number =>
    typeof value === 'number' ? value : (Number.parseInt(value, 10) * replicas) / 100;
  const surge = Math.ceil(amount(strategy?.rollingUpdate?.maxSurge));
  return { surge, unavailable: Math.floor(amount(strategy?.rollingUpdate?.maxUnavailable)) || (surge === 0 ? 1 : 0) };
}

const sizeOf = (set: ReplicaSet | undefined): number => set?.spec.replicas ?? 0;
const readyIn = (set: ReplicaSet | undefined): number => Math.min(sizeOf(set), set?.status?.readyReplicas ?? 0);
const total = (sets: ReplicaSet[], count: typeof sizeOf): number => sets.reduce((sum, set) => sum + count(set), 0);

export function runDeployments(context: Context): void {
  const { server } = context;
  const scale = (set: ReplicaSet, replicas: number): void => {
    server.patch(refTo(RESOURCES.replicaSets, set), { spec: { replicas } });
  };
  control<Deployment, ReplicaSet>(context, {
    owners: RESOURCES.deployments,
    children: RESOURCES.replicaSets,
    sync(deployment, sets) {
      const wanted = deployment.spec.replicas ?? 1;
      const hash = templateHash(deployment.spec.template);
      const current = sets.find((set) => templateHash(set.spec.template) === hash);
      const old = sets.filter((set) => set !== current);
      const { surge, unavailable } = leeway(deployment);
      const size = Math.min(wanted, Math.max(sizeOf(current), wanted + surge - total(old, sizeOf)));
      if (current) scale(current, size);
      else tryCreate(server, RESOURCES.replicaSets, replicaSetFor(deployment, size));
      let spare = total(old, sizeOf) + readyIn(current) - (wanted - unavailable);
      for (const set of old) {
        const cut = Math.max(0, Math.min(spare, sizeOf(set)));
        scale(set, sizeOf(set) - cut);
        spare -= cut;
      }
      const readyReplicas = total(sets, readyIn);
      setStatus(server, RESOURCES.deployments, deployment, { replicas: total(sets, sizeOf), readyReplicas });
    },
  });
}
