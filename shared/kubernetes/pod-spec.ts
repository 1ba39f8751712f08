import * as z from 'zod';
import { Labels } from '../model/labels.ts';
import { Count } from './metadata.ts';
import { refuse } from './parse.ts';
import { PodResourceList } from './quantities.ts';
import { LabelSelector, NodeSelector, NodeSelectorTerm } from './selectors.ts';

const Port = Count.max(65_535);
const Weight = z.int().min(1).max(100);
const Names = z.array(z.string());
const Policy = z.enum(['Honor', 'Ignore']);

export const Needs = z.object({ requests: PodResourceList.optional(), limits: PodResourceList.optional() });
export type Needs = z.infer<typeof Needs>;

const Container = z.object({
  name: z.string().optional(),
  restartPolicy: z.string().optional(),
  resources: Needs.optional(),
  ports: z
    .array(
      z.object({
        containerPort: Port.optional(),
        hostPort: Port.optional(),
        hostIP: z.string().optional(),
        protocol: z.enum(['TCP', 'UDP', 'SCTP', '']).optional(),
      }),
    )
    .optional(),
});
export type Container = z.infer<typeof Container>;

export const RawToleration = z
  .object({
    key: z.string().optional(),
    operator: z.enum(['Equal', 'Exists', '']).optional(),
    value: z.string().optional(),
    effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute', '']).optional(),
  })
  .check((context) => {
    const { key, operator, value } = context.value;
    if (!key && operator !== 'Exists') refuse(context, ['operator'], 'must be Exists when there is no key');
    if (value && operator === 'Exists') refuse(context, ['value'], 'must be empty when the operator is Exists');
  });
export type RawToleration = z.infer<typeof RawToleration>;

const AffinityTerm = z.object({
  labelSelector: LabelSelector.optional(),
  topologyKey: z.string().min(1),
  namespaces: Names.optional(),
  namespaceSelector: LabelSelector.optional(),
  matchLabelKeys: Names.optional(),
  mismatchLabelKeys: Names.optional(),
});
export type AffinityTerm = z.infer<typeof AffinityTerm>;

const PodAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(AffinityTerm).optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.object({ weight: Weight, podAffinityTerm: AffinityTerm }))
    .optional(),
});
export type PodAffinity = z.infer<typeof PodAffinity>;

const NodeAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: NodeSelector.optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.object({ weight: Weight, preference: NodeSelectorTerm }))
    .optional(),
});

const SpreadConstraint = z.object({
  labelSelector: LabelSelector.optional(),
  topologyKey: z.string().min(1),
  maxSkew: z.int().min(1),
  minDomains: z.int().min(1).optional(),
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']),
  nodeAffinityPolicy: Policy.optional(),
  nodeTaintsPolicy: Policy.optional(),
  matchLabelKeys: Names.optional(),
});
export type SpreadConstraint = z.infer<typeof SpreadConstraint>;

export const ClaimTemplate = z.object({
  metadata: z.object({ name: z.string().optional(), annotations: Labels.optional() }).optional(),
  spec: z.object({ storageClassName: z.string().optional(), volumeName: z.string().optional() }).optional(),
});
export type ClaimTemplate = z.infer<typeof ClaimTemplate>;

const PodVolume = z.object({
  name: z.string(),
  persistentVolumeClaim: z.object({ claimName: z.string().min(1) }).optional(),
  ephemeral: z.object({ volumeClaimTemplate: ClaimTemplate }).optional(),
  awsElasticBlockStore: z.object({}).optional(),
});

/** The scheduling fields of a pod. Parsing drops all others, so nothing else can reach a fact. */
export const PodSpec = z.object({
  containers: z.array(Container).min(1),
  initContainers: z.array(Container).optional(),
  resources: Needs.optional(),
  overhead: PodResourceList.optional(),
  nodeName: z.string().optional(),
  nodeSelector: Labels.optional(),
  affinity: z
    .object({
      nodeAffinity: NodeAffinity.optional(),
      podAffinity: PodAffinity.optional(),
      podAntiAffinity: PodAffinity.optional(),
    })
    .optional(),
  tolerations: z.array(RawToleration).optional(),
  topologySpreadConstraints: z.array(SpreadConstraint).optional(),
  hostNetwork: z.boolean().optional(),
  volumes: z.array(PodVolume).optional(),
  priority: z.int().optional(),
  priorityClassName: z.string().optional(),
  runtimeClassName: z.string().optional(),
  schedulerName: z.string().optional(),
  schedulingGates: z.array(z.object({ name: z.string() })).optional(),
  resourceClaims: z.array(z.object({ name: z.string() })).optional(),
});
export type PodSpec = z.infer<typeof PodSpec>;

export const PodTemplate = z.object({ metadata: z.object({ labels: Labels.optional() }).optional(), spec: PodSpec });
export type PodTemplate = z.infer<typeof PodTemplate>;

export function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === 'Always';
}
