import { holds, timeOf } from '../../shared/kubernetes/metadata.ts';
import { SURGE_LABEL } from '../../shared/kubernetes/pod.ts';
import { bump } from '../../shared/model/collections.ts';
import type { Pod } from '../../shared/model/pods.ts';
import type { RawPod } from '../kube/objects.ts';

/** What drains need to know of pods, and the control plane does not. Only the exceptions are stored. */
export class PodStates {
  /** When each pod that is being deleted should have stopped. */
  readonly stopsAtMs = new Map<string, number>();
  /** The template hash of each pod that has been taken out of its ReplicaSet, and is not being deleted. */
  readonly surged = new Map<string, string>();

  readonly #notServing = new Set<string>();
  readonly #servingByWorkload = new Map<string, number>();
  readonly #listeners: (() => void)[] = [];

  /** For a pod in the view: it is Ready, and not on its way out. */
  isServing(key: string): boolean {
    return !this.#notServing.has(key);
  }

  servingIn(workload: string): number {
    return this.#servingByWorkload.get(workload) ?? 0;
  }

  listen(listener: () => void): void {
    this.#listeners.push(listener);
  }

  update(key: string, previous: Pod | undefined, pod: Pod | undefined, object: RawPod | undefined): void {
    if (previous && !this.#notServing.delete(key)) bump(this.#servingByWorkload, previous.workload, -1);
    this.stopsAtMs.delete(key);
    this.surged.delete(key);
    if (pod && object) this.#add(key, pod, object);
    for (const listener of this.#listeners) listener();
  }

  #add(key: string, pod: Pod, { metadata, status }: RawPod): void {
    if (!pod.deleting && holds(status?.conditions, 'Ready')) bump(this.#servingByWorkload, pod.workload, 1);
    else this.#notServing.add(key);
    const hash = metadata?.labels?.[SURGE_LABEL];
    if (metadata?.deletionTimestamp) this.stopsAtMs.set(key, timeOf(metadata.deletionTimestamp) ?? Date.now());
    else if (hash !== undefined && pod.deleting) this.surged.set(key, hash);
  }
}
