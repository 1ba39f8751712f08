import type { Pod, PodShape } from '../../shared/model/pods.ts';
import type { RawPod } from '../kube/objects.ts';
import { RESOURCES } from '../kube/resources.ts';
import type { DaemonSetFacts } from './daemon-sets.ts';
import { PodStates } from './pod-states.ts';
import type { Reader } from './reader.ts';
import type { FactStore } from './store.ts';

const SHARED_FIELDS = ['shape', 'owner', 'workload', 'nodeName', 'daemonNode', 'unschedulable'] as const;
const MAX_SHARED_STRINGS = 30_000;

/** Keeps the pod facts, and each shape for as long as a pod has it. */
export class PodFacts {
  /** When each unbound pod was created. */
  readonly pendingSinceMs = new Map<string, number>();
  readonly states = new PodStates();

  readonly #store: FactStore;
  readonly #reader: Reader;
  readonly #daemonSets: DaemonSetFacts;
  readonly #podsByShape = new Map<string, number>();
  readonly #strings = new Map<string, string>();

  constructor(store: FactStore, reader: Reader, daemonSets: DaemonSetFacts) {
    this.#store = store;
    this.#reader = reader;
    this.#daemonSets = daemonSets;
  }

  update(key: string, object: RawPod | undefined): void {
    const previous = this.#store.get('pod', key);
    let pod: Pod | undefined;
    let shape: PodShape | undefined;
    for (const change of this.#reader.read(RESOURCES.pods, key, object)?.changes ?? []) {
      if (change.kind === 'pod' && change.value) pod = this.#sharingStrings(change.value);
      if (change.kind === 'shape' && change.value) shape = change.value;
    }
    if (pod && shape) this.#count(pod.shape, 1, shape);
    this.states.update(key, previous, pod, object);
    this.#store.set({ kind: 'pod', key, value: pod ?? null });
    if (previous) this.#count(previous.shape, -1);

    const createdMs = Date.parse(object?.metadata?.creationTimestamp ?? '');
    if (pod && pod.nodeName === undefined) this.pendingSinceMs.set(key, createdMs || Date.now());
    else this.pendingSinceMs.delete(key);
    this.#daemonSets.notePod(key, previous, pod && { pod, createdMs, labels: object?.metadata?.labels });
  }

  #count(key: string, step: number, shape?: PodShape): void {
    const before = this.#podsByShape.get(key) ?? 0;
    if (before + step === 0) {
      this.#podsByShape.delete(key);
      this.#store.remove('shape', key);
      return;
    }
    this.#podsByShape.set(key, before + step);
    if (before === 0 && shape) this.#store.set({ kind: 'shape', key, value: shape });
  }

  /** Replicas repeat most of their text, and one copy of it for each would double a pod's memory. */
  #sharingStrings(pod: Pod): Pod {
    if (this.#strings.size > MAX_SHARED_STRINGS) this.#strings.clear();
    const shared = { ...pod };
    for (const field of SHARED_FIELDS) {
      const text = pod[field];
      if (text === undefined) continue;
      if (!this.#strings.has(text)) this.#strings.set(text, text);
      shared[field] = this.#strings.get(text) ?? text;
    }
    return shared;
  }
}
