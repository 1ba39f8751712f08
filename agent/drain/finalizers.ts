import { MINUTE_MS, SECOND_MS } from '../../shared/ledger/time.ts';
import { isGated, type OwnNode } from '../gate/node-patches.ts';
import { NodeWriter } from '../kube/node-writer.ts';
import { Alarm } from '../timing.ts';
import type { DrainerOptions } from './drainer.ts';
import { FINALIZER, guardedFinalizers, unguardPatch } from './marks.ts';

/** As long as Kubernetes leaves pods on a node that has gone silent. */
const SILENCE_MS = 5 * MINUTE_MS;
const TICK_MS = 10 * SECOND_MS;

/**
 * Puts the finalizer on open nodes that the gate did not give one, and takes it off deleted nodes that have gone
 * silent, so that a Node whose instance has ended goes even while the control plane is down.
 */
export class Finalizers {
  readonly #options: DrainerOptions;
  readonly #alarm: Alarm;
  readonly #writer: NodeWriter;
  readonly #due = new Set<string>();
  /** By name, the uids of nodes that have had it. Whoever takes it off again means to. */
  readonly #guarded = new Map<string, string | undefined>();

  constructor(options: DrainerOptions) {
    this.#options = options;
    this.#alarm = new Alarm(() => this.#pass(), options.term.signal);
    this.#writer = new NodeWriter(options, () => undefined);
    for (const name of options.ownNodes.keys()) this.noteNode(name);
  }

  noteNode(name: string): void {
    const own = this.#options.ownNodes.get(name);
    if (!own) this.#guarded.delete(name);
    else if (own.finalizers.includes(FINALIZER)) this.#guarded.set(name, own.uid);
    if (own && this.#needsWork(own)) {
      this.#due.add(name);
      this.#alarm.ringWithin(SECOND_MS);
    } else this.#due.delete(name);
  }

  #needsWork(own: OwnNode): boolean {
    if (own.deletedAtMs !== undefined) return own.finalizers.includes(FINALIZER);
    return !isGated(own) && this.#guarded.get(own.name) !== own.uid;
  }

  #pass(): void {
    const { ownNodes, observer } = this.#options;
    for (const name of this.#due) {
      const own = ownNodes.get(name);
      const node = observer.store.get('node', name);
      if (!own || this.#writer.isBusy(name)) continue;
      const { resourceVersion, deletedAtMs } = own;
      if (deletedAtMs === undefined) {
        this.#writer.patch(name, { metadata: { resourceVersion, finalizers: guardedFinalizers(own) } });
      } else if (!node?.ready && Date.now() - Math.max(deletedAtMs, node?.unhealthy?.sinceMs ?? 0) >= SILENCE_MS) {
        this.#writer.patch(name, unguardPatch(own));
      }
    }
    if (this.#due.size > 0) this.#alarm.ringWithin(TICK_MS);
  }
}
