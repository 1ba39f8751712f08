import { seededRandom } from '../../local/random.ts';
import { LABEL } from '../../shared/model/names.ts';
import { daemonSet, deployment, type Manifest, podSpec } from './rig-objects.ts';

const MILLICORES = [50, 100, 250, 400, 500, 750, 1000, 1500, 2000];
const MIB_PER_CORE = [1024, 2048, 4096, 6144];

/** A CNI that tolerates everything, and two DaemonSets that tolerate nothing and so depend on the gate for their room. */
export function daemonSets(prefix: string, placement: object = {}): Manifest[] {
  const cni = { ...placement, hostNetwork: true, tolerations: [{ operator: 'Exists' }] };
  return [
    daemonSet(`${prefix}-cni`, podSpec({ cpu: '50m' }, cni)),
    daemonSet(`${prefix}-logs`, podSpec({ cpu: '200m', memory: '256Mi' }, placement)),
    daemonSet(`${prefix}-metrics`, podSpec({ cpu: '100m', memory: '128Mi' }, placement)),
  ];
}

function rules(index: number, app: string): object {
  const labelSelector = { matchLabels: { app } };
  if (index % 3 === 0) {
    const spread = { labelSelector, topologyKey: LABEL.zone, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' };
    return { topologySpreadConstraints: [spread] };
  }
  if (index % 10 !== 1) return {};
  const apart = [{ labelSelector, topologyKey: LABEL.hostname }];
  return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } } };
}

/** Deployments of mixed sizes with `pods` replicas in all. A third spread over zones, and some keep one to a host. */
export function services(prefix: string, pods: number, placement: object = {}): Manifest[] {
  const random = seededRandom(pods);
  const pick = (from: number[]): number => from[Math.floor(random() * from.length)] ?? 0;
  const made: Manifest[] = [];
  for (let left = pods; left > 0; ) {
    const name = `${prefix}-${made.length}`;
    const replicas = Math.min(left, pick(made.length % 10 === 1 ? [2, 3, 5] : [2, 3, 6, 12, 30]));
    const cpu = pick(MILLICORES);
    const requests = { cpu: `${cpu}m`, memory: `${Math.ceil((cpu * pick(MIB_PER_CORE)) / 1000)}Mi` };
    made.push(deployment(name, replicas, podSpec(requests, { ...placement, ...rules(made.length, name) })));
    left -= replicas;
  }
  return made;
}
