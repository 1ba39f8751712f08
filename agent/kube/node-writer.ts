import { backoffMs, SECOND_MS } from '../../shared/model/time.ts';
import { messageOf } from '../log.ts';
import type { Term } from '../term.ts';
import { sleep } from '../timing.ts';
import { hasStatus, type ObjectRef } from './api.ts';
import type { Informer } from './informer.ts';
import type { RawNode } from './objects.ts';
import { RESOURCES } from './resources.ts';
import type { Writes } from './writes.ts';

export interface NodeWriterOptions {
  readonly term: Term;
  readonly writes: Writes;
  readonly onRefused?: (name: string, error: unknown) => void;
  readonly observer: { readonly nodes: Informer<RawNode> };
}

/** One piece of work at a time on each node. It repeats nothing: after a failure, its caller decides afresh. */
export class NodeWriter {
  readonly #options: NodeWriterOptions;
  readonly #onDone: () => void;
  readonly #busy = new Set<string>();
  readonly #failures = new Map<string, number>();

  constructor(options: NodeWriterOptions, onDone: () => void) {
    this.#options = options;
    this.#onDone = onDone;
  }

  isBusy(name: string): boolean {
    return this.#busy.has(name);
  }

  patch(name: string, patch: object, onWritten?: () => void): void {
    const { term, observer } = this.#options;
    this.run(name, async (ref) => {
      observer.nodes.offer(await term.kube.patch<RawNode>(ref, patch));
      onWritten?.();
    });
  }

  /** The node is busy from now, though the work waits for `after`. */
  run(name: string, work: (ref: ObjectRef) => Promise<void>, after?: Promise<unknown>): void {
    this.#busy.add(name);
    void Promise.resolve(after)
      .then(() => this.#options.writes.node(() => work({ resource: RESOURCES.nodes, name })))
      .then(
        () => this.#failures.delete(name),
        (error) => this.#recover(name, error),
      )
      .finally(() => {
        this.#busy.delete(name);
        this.#onDone();
      });
  }

  async #recover(name: string, error: unknown): Promise<void> {
    const { term, observer } = this.#options;
    if (term.signal.aborted) return;
    const failures = (this.#failures.get(name) ?? 0) + 1;
    if (!hasStatus(error, 404)) this.#failures.set(name, failures);
    if (hasStatus(error, 409)) {
      // If this fails too, the watch brings the newer node.
      await observer.nodes.refresh(name).catch(() => undefined);
      if (failures < 5) return;
    } else if (!hasStatus(error, 404)) {
      term.log({ level: 'warn', message: 'cannot patch a node', node: name, error: messageOf(error) });
      this.#options.onRefused?.(name, error);
    }
    await sleep(backoffMs(failures, 250, 10 * SECOND_MS), term.signal);
  }
}
