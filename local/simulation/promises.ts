import { RESOURCES } from '../../agent/kube/resources.ts';
import { LABEL, TAG } from '../../shared/model/names.ts';
import type { EmbeddedAws } from '../aws/embedded.ts';
import type { Call } from '../aws/faults.ts';
import type { SimulatedCluster } from '../cluster/cluster.ts';
import { controllerOf, isActive, isReady, type Node, objectKey, type Pod, pinnedNode } from '../cluster/objects.ts';
import { drainOf } from './drain-checks.ts';
import type { LogReader } from './log-reader.ts';

function isDaemonPod(pod: Pod): boolean {
  return controllerOf(pod)?.kind === 'DaemonSet';
}

function instanceIdOf({ spec }: Node): string {
  return spec?.providerID?.split('/').at(-1) ?? '';
}

export function isBooting(aws: EmbeddedAws, cluster: SimulatedCluster): boolean {
  const ready = new Set(cluster.objects<Node>(RESOURCES.nodes).filter(isReady).map(instanceIdOf));
  return aws.instances().some(({ instanceId, state }) => state === 'running' && !ready.has(instanceId));
}

/** EC2 or `terminationGracePeriod` has set its drain a deadline, which has passed. */
function isForced(node: Node): boolean {
  return Date.now() >= (drainOf(node)?.job.forceAtMs ?? Infinity);
}

function launchedTwice(aws: EmbeddedAws, { records }: LogReader): string[] {
  const allowed = new Map<string | undefined, number>();
  for (const event of records.flatMap(({ events }) => events)) {
    if (event.type === 'LaunchRequested') allowed.set(event.request.id, event.request.count);
  }
  return aws
    .instances()
    .filter(({ existing }) => !existing)
    .flatMap(({ instanceId, tags }) => {
      const left = allowed.get(tags[TAG.launch]) ?? 0;
      allowed.set(tags[TAG.launch], left - 1);
      return left > 0 ? [] : [`${instanceId} was launched beyond what the log asked for`];
    });
}

function leaked(aws: EmbeddedAws, { ledger }: LogReader): string[] {
  const { instances, newNodes, terminations, launches } = ledger;
  const followed = new Set([...newNodes.values(), ...terminations.values()].map(({ instanceId }) => instanceId));
  return aws
    .instances()
    .filter(({ instanceId, state }) => state === 'running' && !instances.has(instanceId) && !followed.has(instanceId))
    .filter(({ tags }) => !launches.has(tags[TAG.launch] ?? ''))
    .map(({ instanceId }) => `${instanceId} is running, and the log has lost track of it`);
}

/** Checks what Joinery does against the cluster and EC2 themselves, not against its own view of them. */
export class PromiseChecker {
  readonly #cluster: SimulatedCluster;
  readonly #seen: string[] = [];

  constructor(cluster: SimulatedCluster) {
    this.#cluster = cluster;
  }

  podRejected(pod: string, message: string): void {
    this.#seen.push(`a kubelet rejected ${pod}: ${message}`);
  }

  observe({ operation, body }: Call): void {
    if (operation !== 'TerminateInstances') return;
    const ids = new Set(new URLSearchParams(body).values());
    const doomed = this.#nodes().filter((node) => ids.has(instanceIdOf(node)) && !isForced(node));
    for (const pod of this.#pods()) {
      if (isDaemonPod(pod) || !doomed.some(({ metadata }) => metadata.name === pod.spec.nodeName)) continue;
      this.#seen.push(`${pod.spec.nodeName} was terminated under ${objectKey(pod)}`);
    }
  }

  broken(aws: EmbeddedAws, log: LogReader): string[] {
    return [...this.#seen, ...this.#daemonsLeftOut(), ...launchedTwice(aws, log), ...leaked(aws, log)];
  }

  #daemonsLeftOut(): string[] {
    const ours = new Map(this.#nodes().map((node) => [node.metadata.name, node]));
    return this.#pods().flatMap((pod) => {
      const { metadata } = ours.get(pinnedNode(pod) ?? '') ?? {};
      if (!isDaemonPod(pod) || pod.spec.nodeName || !metadata?.labels?.[LABEL.launch]) return [];
      const daemonSet = this.#cluster
        .objects(RESOURCES.daemonSets)
        .find((one) => one.metadata.uid === controllerOf(pod)?.uid);
      const cameFirst = (daemonSet?.metadata.creationTimestamp ?? '') <= (metadata.creationTimestamp ?? '');
      return cameFirst && daemonSet?.metadata.generation === 1
        ? [`${metadata.name} has no room for ${objectKey(pod)}`]
        : [];
    });
  }

  #nodes(): readonly Node[] {
    return this.#cluster.objects<Node>(RESOURCES.nodes);
  }

  #pods(): Pod[] {
    return this.#cluster.objects<Pod>(RESOURCES.pods).filter(isActive);
  }
}
