import { MINUTE_MS } from '../../shared/model/time.ts';
import { isGated } from '../gate/node-patches.ts';
import { type ChoreOptions, type NodeWorker, runChore } from '../node-chore.ts';
import { FINALIZER, guardedFinalizers, unguardPatch } from './marks.ts';

/** As long as Kubernetes leaves pods on a node that has gone silent. */
const SILENCE_MS = 5 * MINUTE_MS;

/**
 * Puts the finalizer on open nodes that the gate did not give one, and takes it off deleted nodes that have gone
 * silent, so that a Node whose instance has ended goes even while the control plane is down.
 */
export function keepFinalizers(options: ChoreOptions): NodeWorker {
  /** By name, the uids of nodes that have had it. Whoever takes it off again means to. */
  const guarded = new Map<string, string | undefined>();
  return runChore(options, {
    isDue(name, own) {
      if (!own) {
        guarded.delete(name);
        return false;
      }
      const hasFinalizer = own.finalizers.includes(FINALIZER);
      if (hasFinalizer) guarded.set(name, own.uid);
      return own.deletedAtMs === undefined ? !isGated(own) && guarded.get(name) !== own.uid : hasFinalizer;
    },
    patchFor(own) {
      const { name, resourceVersion, deletedAtMs } = own;
      if (deletedAtMs === undefined) return { metadata: { resourceVersion, finalizers: guardedFinalizers(own) } };
      const node = options.observer.store.get('node', name);
      const silentMs = node?.ready ? 0 : Date.now() - Math.max(deletedAtMs, node?.unhealthy?.sinceMs ?? 0);
      return silentMs >= SILENCE_MS ? unguardPatch(own) : undefined;
    },
  });
}
