/** Manifests that a real API server and the simulated one both accept. */

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string; readonly labels?: Record<string, string> };
  readonly [field: string]: unknown;
}

export type Requests = Record<string, string>;

export function podSpec(requests: Requests, extra: object = {}): object {
  const limits = Object.fromEntries(Object.entries(requests).filter(([name]) => name.includes('/')));
  return {
    containers: [{ name: 'main', image: 'registry.k8s.io/pause:3.10', resources: { requests, limits } }],
    ...extra,
  };
}

export function pod(name: string, spec: object, labels: Record<string, string> = {}): Manifest {
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace: 'default', labels }, spec };
}

/** Its pods have the label `app: NAME`. */
export function workload(
  kind: string,
  name: string,
  spec: object,
  extra: object = {},
  namespace = 'default',
): Manifest {
  const labels = { app: name };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec }, ...extra },
  };
}

export function deployment(name: string, replicas: number, spec: object): Manifest {
  return workload('Deployment', name, spec, { replicas });
}

export function daemonSet(name: string, spec: object, namespace = 'kube-system'): Manifest {
  return workload('DaemonSet', name, spec, {}, namespace);
}

export const GP3: Manifest = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'gp3' },
  provisioner: 'ebs.csi.aws.com',
  volumeBindingMode: 'WaitForFirstConsumer',
};

export const CLAIM_SPEC = {
  accessModes: ['ReadWriteOnce'],
  storageClassName: 'gp3',
  resources: { requests: { storage: '1Gi' } },
};

export function statefulSet(name: string, replicas: number, volumes: number, spec: object): Manifest {
  const volumeClaimTemplates = Array.from({ length: volumes }, (_, i) => ({
    metadata: { name: `data${i}` },
    spec: CLAIM_SPEC,
  }));
  return workload('StatefulSet', name, spec, { replicas, serviceName: name, volumeClaimTemplates });
}

export function readyNode(name: string, allocatable: Requests, labels: object = {}, spec: object = {}): Manifest {
  const amounts = { pods: '110', memory: '16Gi', ...allocatable };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels } },
    spec,
    status: { capacity: amounts, allocatable: amounts, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

export function nodeClass(name = 'default', spec: object = {}): Manifest {
  const discovery = [{ tags: { 'karpenter.sh/discovery': 'test' } }];
  return {
    apiVersion: 'karpenter.k8s.aws/v1',
    kind: 'EC2NodeClass',
    metadata: { name },
    spec: {
      role: 'node',
      amiSelectorTerms: [{ alias: 'al2023@latest' }],
      subnetSelectorTerms: discovery,
      securityGroupSelectorTerms: discovery,
      ...spec,
    },
  };
}

export function poolWith(
  name: string,
  allows: Record<string, readonly string[]>,
  template: object,
  spec: object = {},
): Manifest {
  const requirements = Object.entries({
    'karpenter.sh/capacity-type': ['on-demand'],
    'topology.kubernetes.io/zone': ['us-east-1a', 'us-east-1b', 'us-east-1c'],
    ...allows,
  }).map(([key, values]) => ({ key, operator: 'In', values }));
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name },
    spec: { template: { spec: { nodeClassRef: classRef('default'), requirements, ...template } }, ...spec },
  };
}

function classRef(name: string): object {
  return { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name };
}

export interface PoolOptions {
  readonly families?: readonly string[];
  readonly className?: string;
  readonly startupTaints?: readonly object[];
}

export function nodePool(name: string, options: PoolOptions = {}): Manifest {
  const { families = ['c6a', 'm6a', 'r6a'], className = 'default', startupTaints = [] } = options;
  return poolWith(
    name,
    { 'karpenter.k8s.aws/instance-family': families },
    { nodeClassRef: classRef(className), startupTaints },
  );
}

/** Over the pods with the label `app: APP`. */
export function disruptionBudget(name: string, app: string, spec: object): Manifest {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name, namespace: 'default' },
    spec: { selector: { matchLabels: { app } }, ...spec },
  };
}
