import type { Taint } from './taints.ts';

/** Node labels. They are Karpenter's, so that existing selectors keep working. */
export const LABEL = {
  hostname: 'kubernetes.io/hostname',
  arch: 'kubernetes.io/arch',
  os: 'kubernetes.io/os',
  zone: 'topology.kubernetes.io/zone',
  region: 'topology.kubernetes.io/region',
  zoneId: 'topology.k8s.aws/zone-id',
  instanceType: 'node.kubernetes.io/instance-type',
  capacityType: 'karpenter.sh/capacity-type',
  pool: 'karpenter.sh/nodepool',
  registered: 'karpenter.sh/registered',
  initialized: 'karpenter.sh/initialized',
  nodeClass: 'karpenter.k8s.aws/ec2nodeclass',
  /** Set by the kubelet at registration. It marks a node as Joinery's, and names the launch that made it. */
  launch: 'joinery.dev/launch',
} as const;

/** EC2 tags. Karpenter terminates instances that carry its own tags and no claim, so Joinery never sets those. */
export const TAG = {
  cluster: 'joinery.dev/cluster',
  launch: 'joinery.dev/launch',
  pool: 'joinery.dev/nodepool',
  nodeClass: 'joinery.dev/nodeclass',
} as const;

/** Every node registers with this taint, and keeps workloads out until the agent opens it. */
export const GATE_TAINT: Taint = { key: 'joinery.dev/gated', effect: 'NoSchedule' };

/** Keeps new pods off a node that is being retired. */
export const RETIRE_TAINT: Taint = { key: 'joinery.dev/retiring', effect: 'NoSchedule' };

export const EBS_DRIVER = 'ebs.csi.aws.com';
export const DEFAULT_SCHEDULER = 'default-scheduler';
