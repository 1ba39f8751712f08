import { append } from '../../shared/model/collections.ts';
import { controllerOf, type Draft, isActive, keyOf, objectKey, type Pod } from './objects.ts';

/** `namespace/NAME` of the Deployment, ReplicaSet or Job that would replace the pod under another name. */
function workloadOf(pod: Draft): string | undefined {
  const { kind, name = '' } = controllerOf(pod) ?? {};
  if (kind !== 'ReplicaSet' && kind !== 'Job') return undefined;
  const suffix = `-${pod.metadata?.labels?.['pod-template-hash']}`;
  return keyOf(pod.metadata?.namespace ?? 'default', name.endsWith(suffix) ? name.slice(0, -suffix.length) : name);
}

function byWorkload(pods: readonly Draft[]): Map<string, string[]> {
  const keys = new Map<string, string[]>();
  for (const pod of pods) {
    const workload = workloadOf(pod);
    if (workload) append(keys, workload, keyOf(pod.metadata?.namespace ?? 'default', pod.metadata?.name ?? ''));
  }
  return keys;
}

/**
 * A successor is made while its predecessor is still stopping, so it gets a name past the workload's count. This
 * gives each such pod a vacant key: that of a pod in the input, or else the lowest `NAME-i`. Other pods are left out.
 */
export function reportedKeys(pods: readonly Pod[], given: readonly Draft[]): Map<string, string> {
  const originals = byWorkload(given);
  const renamed = new Map<string, string>();
  // A CronJob's pods are named after it, not after their Job.
  const replicas = pods.filter(
    (pod) => isActive(pod) && (controllerOf(pod)?.kind !== 'Job' || objectKey(pod).startsWith(`${workloadOf(pod)}-`)),
  );
  for (const [workload, keys] of byWorkload(replicas)) {
    const dumped = originals.get(workload) ?? [];
    const numbered = keys.map((_, index) => `${workload}-${index}`);
    const seats = new Set([...new Set([...dumped, ...numbered])].slice(0, Math.max(keys.length, dumped.length)));
    const unseated = keys.filter((key) => !seats.delete(key));
    const vacant = [...seats];
    for (const [index, key] of unseated.entries()) renamed.set(key, vacant[index] ?? key);
  }
  return renamed;
}
