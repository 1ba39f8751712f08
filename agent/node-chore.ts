import { SECOND_MS } from '../shared/model/time.ts';
import type { Observer } from './facts/observer.ts';
import type { OwnNode } from './gate/node-patches.ts';
import { NodeWriter, type NodeWriterOptions } from './kube/node-writer.ts';
import { Alarm } from './timing.ts';

export interface ChoreOptions extends NodeWriterOptions {
  readonly observer: Observer;
  readonly ownNodes: ReadonlyMap<string, OwnNode>;
}

export interface NodeWorker {
  /** Called after each change to a node. */
  noteNode(name: string): void;
}

export interface Chore {
  /** Asked whenever a node changes, or goes. */
  isDue(name: string, own: OwnNode | undefined): boolean;
  /** Asked of each node that is due, every second. Nothing means not yet. */
  patchFor(own: OwnNode): object | undefined;
}

/** Keeps after Joinery's nodes until none is due for a patch. */
export function runChore(options: ChoreOptions, { isDue, patchFor }: Chore): NodeWorker {
  const due = new Set<string>();
  const writer = new NodeWriter(options, () => undefined);
  const alarm = new Alarm(() => {
    for (const name of due) {
      const own = options.ownNodes.get(name);
      const patch = own && !writer.isBusy(name) && patchFor(own);
      if (patch) writer.patch(name, patch);
    }
    if (due.size > 0) alarm.ringWithin(SECOND_MS);
  }, options.term.signal);

  function noteNode(name: string): void {
    if (isDue(name, options.ownNodes.get(name))) {
      due.add(name);
      alarm.ringWithin(SECOND_MS);
    } else due.delete(name);
  }

  for (const name of options.ownNodes.keys()) noteNode(name);
  return { noteNode };
}
