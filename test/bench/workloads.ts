import { seededRandom } from '../../local/random.ts';
import { LABEL } from '../../shared/model/names.ts';

type Random = () => number;

interface App {
  readonly replicas: number;
  readonly millicores: number;
  readonly mebibytes: number;
  readonly gpus?: number;
  readonly rule?: 'zone-spread' | 'host-spread' | 'one-zone' | 'one-per-host';
}

interface Workload {
  readonly pods: number;
  readonly app: (random: Random, pods: number) => App;
  readonly spot?: boolean;
}

const GPU = 'nvidia.com/gpu';
const INSTANCE = 'karpenter.k8s.aws/instance-';
const DAEMON_SETS = {
  proxy: [100, 0],
  network: [50, 0],
  storage: [30, 104],
  metrics: [112, 200],
  logs: [400, 400],
} as const;

function pick<T>(random: Random, choices: readonly T[]): T {
  return choices[Math.floor(random() * choices.length)] as T;
}

/** Most are well below the mean, and a few far above it. */
function replicasAround(random: Random, mean: number): number {
  return Math.ceil(-Math.log(1 - random()) * mean * 2 * random());
}

function service(random: Random, pods: number): App {
  const millicores = pick(random, [50, 100, 100, 150, 200, 250, 250, 300, 500, 500, 750, 1000, 2000]);
  const mebibytes = 64 * Math.ceil((millicores * pick(random, [0.5, 1, 2, 2, 4, 4, 8])) / 64);
  const rule = pick(random, [...Array(12), ...Array(7).fill('zone-spread'), 'one-per-host'] satisfies App['rule'][]);
  const replicas =
    rule === 'one-per-host' ? 2 + replicasAround(random, pods / 2000) : replicasAround(random, Math.sqrt(pods) / 2);
  return { millicores, mebibytes, rule, replicas };
}

function constrained(random: Random): App {
  return {
    replicas: 20,
    millicores: pick(random, [100, 250, 500, 1000, 1500]),
    mebibytes: pick(random, [128, 256, 512, 1024, 2048, 4096]),
    rule: pick(random, [undefined, 'zone-spread', 'host-spread', 'one-zone', 'one-per-host'] as const),
  };
}

function batch(random: Random, pods: number): App {
  const cores = pick(random, [2, 4, 4, 7, 8, 8, 15, 16, 30, 46, 90]);
  const mebibytes = cores * pick(random, [1792, 2048, 2048, 3584, 4096, 7680]);
  return { millicores: cores * 1000, mebibytes, replicas: replicasAround(random, pods / 8 / Math.sqrt(cores)) };
}

function training(random: Random, pods: number): App {
  const gpus = pick(random, [0, 1, 1, 1, 1, 1, 1, 1, 2, 4]);
  const cores = pick(random, [3, 3, 4, 6, 8, 11, 12, 15]) * Math.max(1, gpus);
  const mebibytes = cores * pick(random, [2048, 3072, 3800, 4096]);
  return { gpus, millicores: cores * 1000, mebibytes, replicas: replicasAround(random, pods / 40 / Math.max(1, gpus)) };
}

/** As when a vertical autoscaler sets each pod's requests. */
function unique(random: Random): App {
  const millicores = Math.round(50 * 40 ** random());
  return { replicas: 1, millicores, mebibytes: Math.round(millicores * 0.5 * 16 ** random()) };
}

export const WORKLOADS: Readonly<Record<string, Workload>> = {
  'web-60': { pods: 60, app: service },
  'web-1k': { pods: 1000, app: service },
  'web-spot-1k': { pods: 1000, app: service, spot: true },
  'web-5k': { pods: 5000, app: service },
  'rules-2k': { pods: 2000, app: constrained },
  'batch-500': { pods: 500, app: batch },
  'training-500': { pods: 500, app: training },
  'web-10k': { pods: 10_000, app: service },
  'web-100k': { pods: 100_000, app: service },
  'unique-1k': { pods: 1000, app: unique },
  'unique-10k': { pods: 10_000, app: unique },
};

function placement(name: string, rule: App['rule']): object {
  const labelSelector = { matchLabels: { app: name } };
  const topologyKey = rule === 'zone-spread' || rule === 'one-zone' ? LABEL.zone : LABEL.hostname;
  const terms = { requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey }] };
  if (rule === 'one-zone') return { affinity: { podAffinity: terms } };
  if (rule === 'one-per-host') return { affinity: { podAntiAffinity: terms } };
  const spread = { labelSelector, topologyKey, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' };
  return rule ? { topologySpreadConstraints: [spread] } : {};
}

function controller(kind: string, name: string, app: Omit<App, 'replicas'> & Partial<App>): object {
  const limits = app.gpus ? { [GPU]: `${app.gpus}` } : {};
  const requests = { cpu: `${app.millicores}m`, memory: `${app.mebibytes}Mi`, ...limits };
  const tolerations = kind === 'DaemonSet' || app.gpus ? [{ operator: 'Exists', key: app.gpus ? GPU : undefined }] : [];
  const containers = [{ name: 'main', image: 'registry.k8s.io/pause:3.10', resources: { requests, limits } }];
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers, tolerations, ...placement(name, app.rule) } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace: 'default' },
    spec: { replicas: app.replicas, selector: { matchLabels: labels }, template },
  };
}

function pool(name: string, choices: Readonly<Record<string, string[]>>, taints: object[] = []): object {
  const common = {
    [LABEL.arch]: ['amd64'],
    [LABEL.os]: ['linux'],
    [LABEL.zone]: ['us-east-1a', 'us-east-1b', 'us-east-1c'],
  };
  const requirements = [
    ...Object.entries({ ...common, ...choices }).map(([key, values]) => ({ key, operator: 'In', values })),
    { key: `${INSTANCE}generation`, operator: 'Gt', values: ['2'] },
  ];
  const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name },
    spec: { template: { spec: { nodeClassRef, requirements, taints } } },
  };
}

function supply(spot: boolean, gpus: boolean): object[] {
  const capacity = { [LABEL.capacityType]: spot ? ['spot', 'on-demand'] : ['on-demand'] };
  const gpuTypes = { [`${INSTANCE}category`]: ['g', 'p'], [`${INSTANCE}gpu-manufacturer`]: ['nvidia'] };
  const discovered = [{ tags: { 'karpenter.sh/discovery': 'bench' } }];
  return [
    pool('default', { ...capacity, [`${INSTANCE}category`]: ['c', 'm', 'r'] }),
    ...(gpus ? [pool('gpu', { ...capacity, ...gpuTypes }, [{ key: GPU, effect: 'NoSchedule' }])] : []),
    {
      apiVersion: 'karpenter.k8s.aws/v1',
      kind: 'EC2NodeClass',
      metadata: { name: 'default' },
      spec: {
        role: 'node',
        amiSelectorTerms: [{ alias: 'al2023@latest' }],
        subnetSelectorTerms: discovered,
        securityGroupSelectorTerms: discovered,
      },
    },
  ];
}

/** An empty cluster and its demand, as a Kubernetes List. */
export function manifestsOf({ pods, app, spot = false }: Workload, seed: number): object {
  const random = seededRandom(seed);
  const apps: App[] = [];
  for (let left = pods; left > 0; ) {
    const drawn = app(random, pods);
    const replicas = Math.min(left, drawn.replicas);
    apps.push({ ...drawn, replicas });
    left -= replicas;
  }
  const items = [
    ...supply(
      spot,
      apps.some((each) => each.gpus),
    ),
    ...Object.entries(DAEMON_SETS).map(([name, [millicores, mebibytes]]) =>
      controller('DaemonSet', name, { millicores, mebibytes }),
    ),
    ...apps.map((each, index) => controller('Deployment', `app${index}`, each)),
  ];
  return { apiVersion: 'v1', kind: 'List', items };
}
