import type { KubeObject } from '../../agent/kube/api.ts';

export type Manifest = KubeObject & { spec: object };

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

/** On-demand m5 nodes in three zones, unless `allows` gives those labels other values. */
export function nodePool(name = 'default', allows: Record<string, string[]> = {}, spec: object = {}): Manifest {
  const requirements = Object.entries({
    'karpenter.k8s.aws/instance-family': ['m5'],
    'karpenter.sh/capacity-type': ['on-demand'],
    'topology.kubernetes.io/zone': ['us-east-1a', 'us-east-1b', 'us-east-1c'],
    ...allows,
  }).map(([key, values]) => ({ key, operator: 'In', values }));
  const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name },
    spec: { template: { spec: { nodeClassRef, requirements } }, ...spec },
  };
}

function workload(kind: string, name: string, cpu: string, podSpec: object, spec: object): Manifest {
  const labels = { app: name };
  const containers = [{ name, image: 'pause', resources: { requests: { cpu, memory: '128Mi' } } }];
  const template = { metadata: { labels }, spec: { containers, ...podSpec } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace: 'default' },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

export function deployment(name: string, replicas: number, cpu: string, podSpec: object = {}): Manifest {
  return workload('Deployment', name, cpu, podSpec, { replicas });
}

export function daemonSet(name: string, cpu: string): Manifest {
  return workload('DaemonSet', name, cpu, { tolerations: [{ operator: 'Exists' }] }, {});
}

export function disruptionBudget(app: string, maxUnavailable: number): Manifest {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: app, namespace: 'default' },
    spec: { selector: { matchLabels: { app } }, maxUnavailable },
  };
}
