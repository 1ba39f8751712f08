import { RESOURCES } from '../../../agent/kube/resources.ts';
import { podsWantedByJob } from '../../../shared/kubernetes/owners.ts';
import type { ApiServer } from '../api-server.ts';
import { mergePatch } from '../merge-patch.ts';
import {
  CRON_JOBS,
  type CronJob,
  controllerOf,
  isActive,
  isReady,
  type Job,
  keyOf,
  objectKey,
  ownedBy,
  type Pod,
  type PodTemplate,
  type ReplicaSet,
  type Stored,
} from '../objects.ts';
import { type Context, control, deletePod, POD_CREATION_PACE, podFrom, setStatus, tryCreate } from './context.ts';

/** Returns a function that gives `WORKLOAD-i`, with the lowest `i` that no pod has, so that runs can be compared. */
function podNamer({ store }: ApiServer): (owner: Stored) => string {
  const lowestFree = new Map<string, number>();
  store.subscribe(RESOURCES.pods, (pod, previous) => {
    if (!pod && previous) lowestFree.delete(objectKey(previous).replace(/-\d+$/, ''));
  });
  return (owner) => {
    const workload = controllerOf(owner)?.name ?? owner.metadata.name;
    const prefix = keyOf(owner.metadata.namespace, workload);
    let index = lowestFree.get(prefix) ?? 0;
    while (store.get(RESOURCES.pods, `${prefix}-${index}`)) index++;
    lowestFree.set(prefix, index);
    return `${workload}-${index}`;
  };
}

/** Unbound pods go first, then those that are not ready, then the newest. */
function deleteSurplus(server: ApiServer, active: Pod[], wanted: number): void {
  if (active.length <= wanted) return;
  const worth = (pod: Pod): number => Number(!!pod.spec.nodeName) + Number(isReady(pod));
  for (const pod of active.toSorted((a, b) => worth(b) - worth(a)).slice(wanted)) deletePod(server, pod);
}

function syncReplicaSet(server: ApiServer, nameFor: (owner: Stored) => string, set: ReplicaSet, pods: Pod[]): void {
  const { replicaSets } = RESOURCES;
  const active = pods.filter(isActive);
  const wanted = set.spec.replicas ?? 1;
  deleteSurplus(server, active, wanted);
  let message: string | undefined;
  if (active.length < wanted) {
    message = tryCreate(server, RESOURCES.pods, podFrom(set.spec.template, replicaSets, set, nameFor(set)));
    if (!message) return;
  }
  const conditions = message ? [{ type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message }] : null;
  const readyReplicas = active.filter(isReady).length;
  setStatus(server, replicaSets, set, { replicas: active.length, readyReplicas, conditions });
}

function syncJob(server: ApiServer, nameFor: (owner: Stored) => string, job: Job, pods: Pod[]): void {
  const active = pods.filter(isActive);
  const done = pods.filter((pod) => pod.status?.phase === 'Succeeded').length;
  const succeeded = Math.max(done, job.status?.succeeded ?? 0);
  const wanted = podsWantedByJob({ parallelism: 1, ...job.spec }, { ...job.status, succeeded });
  deleteSurplus(server, active, wanted);
  if (active.length < wanted) {
    const labels = { 'job-name': job.metadata.name, 'batch.kubernetes.io/job-name': job.metadata.name };
    const template = mergePatch(job.spec.template, { metadata: { labels } }) as PodTemplate;
    if (!tryCreate(server, RESOURCES.pods, podFrom(template, RESOURCES.jobs, job, nameFor(job)))) return;
  }
  setStatus(server, RESOURCES.jobs, job, { active: active.length, succeeded });
}

/** ReplicaSets, Jobs, and CronJobs, each of which runs once, at once. */
export function runReplicaControllers(context: Context): void {
  const { server } = context;
  const nameFor = podNamer(server);
  const podMaker = { children: RESOURCES.pods, pace: POD_CREATION_PACE };
  control<ReplicaSet, Pod>(context, {
    ...podMaker,
    owners: RESOURCES.replicaSets,
    sync: (set, pods) => syncReplicaSet(server, nameFor, set, pods),
  });
  control<Job, Pod>(context, {
    ...podMaker,
    owners: RESOURCES.jobs,
    sync: (job, pods) => syncJob(server, nameFor, job, pods),
  });
  control<CronJob, Job>(context, {
    owners: CRON_JOBS,
    children: RESOURCES.jobs,
    sync(cronJob, jobs) {
      if (jobs.length > 0 || cronJob.spec.suspend) return;
      const name = `${cronJob.metadata.name}-${Math.floor(Date.now() / 60_000)}`;
      const metadata = { name, namespace: cronJob.metadata.namespace, ownerReferences: ownedBy(CRON_JOBS, cronJob) };
      tryCreate(server, RESOURCES.jobs, { metadata, spec: cronJob.spec.jobTemplate.spec });
    },
  });
}
