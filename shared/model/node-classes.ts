import * as z from 'zod';
import { Labels } from './labels.ts';
import { Resources } from './resources.ts';

export const AmiFamily = z.enum([
  'AL2023',
  'AL2',
  'Bottlerocket',
  'Windows2019',
  'Windows2022',
  'Windows2025',
  'Custom',
]);
export type AmiFamily = z.infer<typeof AmiFamily>;

/** Terms are ORed, and a term's fields ANDed. A tag value of `*` matches any. */
export const SelectorTerm = z.object({
  id: z.string().optional(),
  name: z.string().optional(),
  tags: Labels.optional(),
  owner: z.string().optional(),
  alias: z.string().optional(),
  ssmParameter: z.string().optional(),
});
export type SelectorTerm = z.infer<typeof SelectorTerm>;

export const Kubelet = z.object({
  maxPods: z.number().optional(),
  podsPerCore: z.number().optional(),
  kubeReserved: Resources.optional(),
  systemReserved: Resources.optional(),
  /** By signal, as written: a quantity or a percentage. */
  evictionHard: Labels.optional(),
  evictionSoft: Labels.optional(),
  evictionSoftGracePeriod: Labels.optional(),
  evictionMaxPodGracePeriod: z.number().optional(),
  imageGCHighThresholdPercent: z.number().optional(),
  imageGCLowThresholdPercent: z.number().optional(),
  cpuCFSQuota: z.boolean().optional(),
  clusterDNS: z.array(z.string()).optional(),
});
export type Kubelet = z.infer<typeof Kubelet>;

export const Disk = z.object({
  deviceName: z.string(),
  rootVolume: z.boolean().optional(),
  sizeBytes: z.number().optional(),
  volumeType: z.string().optional(),
  iops: z.number().optional(),
  throughput: z.number().optional(),
  encrypted: z.boolean().optional(),
  kmsKeyId: z.string().optional(),
  snapshotId: z.string().optional(),
  deleteOnTermination: z.boolean().optional(),
  volumeInitializationRate: z.number().optional(),
});
export type Disk = z.infer<typeof Disk>;

export const Subnet = z.object({ id: z.string(), zone: z.string(), freeAddresses: z.number().optional() });
export type Subnet = z.infer<typeof Subnet>;

/** An EC2NodeClass of any version, or an AWSNodeTemplate. Its key is its name. */
export const NodeClass = z.object({
  kind: z.enum(['EC2NodeClass', 'AWSNodeTemplate']),
  amiFamily: AmiFamily,
  amiTerms: z.array(SelectorTerm),
  subnetTerms: z.array(SelectorTerm),
  securityGroupTerms: z.array(SelectorTerm),
  role: z.string().optional(),
  instanceProfile: z.string().optional(),
  kubelet: Kubelet,
  /** Empty means the family's default disks. */
  disks: z.array(Disk),
  instanceStoreRaid: z.boolean(),
  /** The VPC CNI hands out /28 prefixes, so addresses do not bound the pods of a Nitro node. */
  prefixDelegation: z.boolean(),
  /** The SHA-256 of `userData`, in hex. The text itself goes only to S3. */
  userDataHash: z.string().optional(),
  tags: Labels,
  metadataOptions: z.object({
    httpEndpoint: z.string(),
    httpProtocolIPv6: z.string(),
    httpPutResponseHopLimit: z.number(),
    httpTokens: z.string(),
  }),
  associatePublicIPAddress: z.boolean().optional(),
  detailedMonitoring: z.boolean().optional(),
  ipPrefixCount: z.number().optional(),
  context: z.string().optional(),
});
export type NodeClass = z.infer<typeof NodeClass>;

/** What a class's selectors find in AWS. */
export const ClassStatus = z.object({
  subnets: z.array(Subnet),
  /** Those that it has an image for. Absent means all. */
  architectures: z.array(z.enum(['amd64', 'arm64'])).optional(),
  /** The ids of all the images that it selects now. */
  images: z.array(z.string()).optional(),
  /** The class cannot launch anything, and this is why. */
  problem: z.string().optional(),
});
export type ClassStatus = z.infer<typeof ClassStatus>;
