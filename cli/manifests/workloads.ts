import * as z from 'zod';
import { Conditions, Count, holds, Metadata } from '../../shared/kubernetes/metadata.ts';
import { JobSpec, JobStatus, podsWantedByJob, ReplicatedSpec } from '../../shared/kubernetes/owners.ts';
import { parseAs } from '../../shared/kubernetes/parse.ts';
import { ClaimTemplate, PodTemplate } from '../../shared/kubernetes/pod-spec.ts';
import { LabelSelector } from '../../shared/kubernetes/selectors.ts';
import { Labels } from '../../shared/model/labels.ts';

/** An object that makes pods from a template. */
export interface Workload {
  readonly metadata: Metadata;
  readonly template: PodTemplate;
  /** How many pods it has once it has settled. */
  readonly replicas: number;
  readonly blocked?: boolean;
  readonly indexed?: boolean;
  readonly firstOrdinal?: number;
  readonly claimTemplates?: readonly ClaimTemplate[];
}

export interface WorkloadKind {
  readonly apiVersion: string;
  readonly schema: z.ZodType;
  readonly read: (raw: unknown, object: string) => Workload;
}

function workloadKind<Parsed>(
  apiVersion: string,
  schema: z.ZodType<Parsed>,
  read: (parsed: Parsed) => Workload,
): WorkloadKind {
  return { apiVersion, schema, read: (raw, object) => read(parseAs(schema, raw, object)) };
}

const Templated = { selector: LabelSelector.optional(), template: PodTemplate };
const ReplicaSet = z.object({
  metadata: Metadata,
  spec: ReplicatedSpec.extend(Templated),
  status: z.object({ conditions: Conditions.optional() }).optional(),
});
const ReplicationController = ReplicaSet.extend({
  spec: ReplicaSet.shape.spec.extend({ selector: Labels.optional() }),
});

function replicated({ metadata, spec, status }: z.infer<typeof ReplicaSet | typeof ReplicationController>): Workload {
  return {
    metadata,
    template: spec.template,
    replicas: spec.replicas,
    blocked: holds(status?.conditions, 'ReplicaFailure'),
  };
}

const StatefulSet = z.object({
  metadata: Metadata,
  spec: ReplicatedSpec.extend({
    ...Templated,
    ordinals: z.object({ start: Count.optional() }).optional(),
    volumeClaimTemplates: z
      .array(ClaimTemplate.extend({ metadata: z.object({ name: z.string().min(1), annotations: Labels.optional() }) }))
      .optional(),
  }),
});

const TemplatedJobSpec = JobSpec.extend({ ...Templated, completionMode: z.enum(['NonIndexed', 'Indexed']).optional() });
const Job = z.object({ metadata: Metadata, spec: TemplatedJobSpec, status: JobStatus.optional() });

function job({ metadata, spec, status }: z.infer<typeof Job>): Workload {
  return {
    metadata,
    template: spec.template,
    replicas: podsWantedByJob(spec, status),
    indexed: spec.completionMode === 'Indexed',
  };
}

const CronJob = z.object({
  metadata: Metadata,
  spec: z.object({ suspend: z.boolean().optional(), jobTemplate: z.object({ spec: TemplatedJobSpec }) }),
});

/** In the order of expansion: a StatefulSet's pods must get their own names, while any other can take the next. */
export const WORKLOAD_KINDS: ReadonlyMap<string, WorkloadKind> = new Map([
  [
    'StatefulSet',
    workloadKind('apps/v1', StatefulSet, ({ metadata, spec }) => ({
      metadata,
      template: spec.template,
      replicas: spec.replicas,
      firstOrdinal: spec.ordinals?.start,
      claimTemplates: spec.volumeClaimTemplates,
    })),
  ],
  ['Deployment', workloadKind('apps/v1', ReplicaSet, replicated)],
  ['ReplicaSet', workloadKind('apps/v1', ReplicaSet, replicated)],
  ['ReplicationController', workloadKind('v1', ReplicationController, replicated)],
  ['Job', workloadKind('batch/v1', Job, job)],
  [
    'CronJob',
    // A manifest stands for one run. In a dump, a run that is under way is there as a Job.
    workloadKind('batch/v1', CronJob, ({ metadata, spec }) => ({
      ...job({ metadata, spec: spec.jobTemplate.spec }),
      ...((spec.suspend || metadata.uid) && { replicas: 0 }),
    })),
  ],
]);
