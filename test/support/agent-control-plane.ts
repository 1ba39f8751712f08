import type { Uplink } from '../../agent/uplink.ts';
import { applyBatch, highestSequence, isWanted, unsynced } from '../../shared/ledger/sync.ts';
import { emptyView } from '../../shared/model/cluster-view.ts';
import type { FactChange } from '../../shared/model/facts.ts';
import { groupOf } from '../../shared/model/pods.ts';
import { type Batch, unpackChanges } from '../../shared/protocol/batch.ts';
import { type Command, encodeCommand } from '../../shared/protocol/commands.ts';

/** Applies and acknowledges batches as the real control plane does, and plans nothing. */
export class FakeControlPlane implements Uplink {
  sync = unsynced;
  view = emptyView;
  /** Every batch that was published, whether or not it arrived. */
  readonly published: Batch[] = [];
  readonly userData = new Map<string, string>();
  /** The delays after which copies of a batch arrive. None loses it. */
  deliveries: (batch: Batch) => number[] = () => [5];
  refusesUserData = false;
  #queue: string[] = [];
  readonly #pollers = new Set<() => void>();

  async publish(batches: readonly Batch[]): Promise<void> {
    this.published.push(...batches);
    for (const batch of batches) for (const ms of this.deliveries(batch)) setTimeout(() => this.#apply(batch), ms);
  }

  async receive(signal: AbortSignal): Promise<string[]> {
    if (this.#queue.length === 0) await new Promise<void>((resolve) => this.#pollers.add(resolve));
    return signal.aborted ? [] : this.#queue.splice(0);
  }

  async storeUserData(hash: string, text: string): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, 200));
    if (this.refusesUserData) throw new Error('Access Denied');
    this.userData.set(hash, text);
  }

  send(command: Command | string, expiresAtMs = Date.now() + 60_000): void {
    this.#queue.push(typeof command === 'string' ? command : encodeCommand(command, expiresAtMs));
    for (const wake of this.#pollers) wake();
    this.#pollers.clear();
  }

  /** The changes in the batches published from this index on. */
  changesFrom(index: number): FactChange[] {
    return this.published.slice(index).flatMap(({ changes }) => unpackChanges(changes));
  }

  /** The group of a workload's pods, by the start of their names. */
  group(prefix: string): string {
    const pod = this.view.pod.find((_, key) => key.startsWith(`default/${prefix}`));
    if (!pod) throw new Error(`the control plane knows no pod of ${prefix}`);
    return groupOf(pod);
  }

  #apply(batch: Batch): void {
    if (isWanted(this.sync, batch))
      Object.assign(this, applyBatch(this, { ...batch, changes: unpackChanges(batch.changes) }));
    const { epoch, through } = this.sync;
    this.send({ type: 'Acknowledge', epoch, through, highest: highestSequence(this.sync) });
  }
}
