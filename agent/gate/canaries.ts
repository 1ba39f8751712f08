import { PROVEN_ANNOTATION } from '../../shared/kubernetes/node.ts';
import { SECOND_MS } from '../../shared/ledger/time.ts';
import { podsOn } from '../../shared/model/cluster-view.ts';
import { groupOf } from '../../shared/model/pods.ts';
import { NodeWriter } from '../kube/node-writer.ts';
import { Alarm } from '../timing.ts';
import type { GateOptions } from './gate.ts';
import { ANNOTATION, isGated } from './node-patches.ts';

type Options = Omit<GateOptions, 'expectsNodes'>;

/** Marks a canary as proven once it is open, and the pods that it was launched for run well on it. */
export class Canaries {
  readonly #options: Options;
  readonly #alarm: Alarm;
  readonly #writer: NodeWriter;
  readonly #names = new Set<string>();

  constructor(options: Options) {
    this.#options = options;
    this.#alarm = new Alarm(() => this.#pass(), options.term.signal);
    this.#writer = new NodeWriter(options, () => undefined);
    for (const name of options.ownNodes.keys()) this.noteNode(name);
  }

  noteNode(name: string): void {
    const own = this.#options.ownNodes.get(name);
    if (own?.canary && !isGated(own)) {
      this.#names.add(name);
      this.#alarm.ringWithin(SECOND_MS);
    } else this.#names.delete(name);
  }

  /** The scheduler may have put some of the reserved pods elsewhere, so those that came speak for them. */
  #isProven(name: string, groups: readonly string[]): boolean {
    const { store, pods } = this.#options.observer;
    const arrived = podsOn(store.view, name).filter((pod) => !pod.deleting && groups.includes(groupOf(pod)));
    const allReady = arrived.every((_, key) => pods.states.isServing(key));
    return store.get('node', name)?.ready === true && allReady && (arrived.size > 0 || groups.length === 0);
  }

  #pass(): void {
    for (const name of this.#names) {
      const { canary, resourceVersion } = this.#options.ownNodes.get(name) ?? {};
      if (!canary || this.#writer.isBusy(name) || !this.#isProven(name, canary)) continue;
      const annotations = { [PROVEN_ANNOTATION]: 'true', [ANNOTATION.canary]: null };
      this.#writer.patch(name, { metadata: { resourceVersion, annotations } });
    }
    if (this.#names.size > 0) this.#alarm.ringWithin(SECOND_MS);
  }
}
