import type { ClusterView } from '../../shared/model/cluster-view.ts';
import type { Pod } from '../../shared/model/pods.ts';
import { backoffMs, SECOND_MS } from '../../shared/model/time.ts';
import { hasStatus } from '../kube/api.ts';
import type { Notify } from '../kube/events.ts';
import { splitKey } from '../kube/objects.ts';
import { RESOURCES } from '../kube/resources.ts';
import type { Writes } from '../kube/writes.ts';
import { messageOf } from '../log.ts';
import type { Term } from '../term.ts';
import { sleep } from '../timing.ts';
import type { Assignment } from './placement.ts';

const BIND_ATTEMPTS = 6;
/** Longer than the scheduler's longest backoff. */
const NOMINATION_MS = 15 * SECOND_MS;
/** How long the watch gets to show what became of a pod whose bind met a conflict or got no answer. */
const DOUBT_MS = 30 * SECOND_MS;

interface Commitment extends Assignment {
  readonly kind: 'bind' | 'nomination';
  expiresAtMs: number;
}

/** Binds and nominates pods, and remembers each until the watch shows where it went. */
export class Binder {
  readonly #term: Term;
  readonly #writes: Writes;
  readonly #notify: Notify;
  readonly #commitments = new Map<string, Commitment>();
  /** The uids, by key, of pending pods that we have tried to bind. None is tried twice. */
  readonly #tried = new Map<string, string>();

  constructor(term: Term, writes: Writes, notify: Notify) {
    this.#term = term;
    this.#writes = writes;
    this.#notify = notify;
  }

  hasTried(key: string, pod: Pod): boolean {
    return this.#tried.get(key) === pod.uid;
  }

  /** What the view does not show yet. The rest is forgotten. */
  outstanding(view: ClusterView, nowMs: number): Commitment[] {
    for (const [key, uid] of this.#tried) if (view.unbound.get(key)?.uid !== uid) this.#tried.delete(key);
    for (const [key, { uid, expiresAtMs }] of this.#commitments) {
      if (view.unbound.get(key)?.uid !== uid || expiresAtMs <= nowMs) this.#commitments.delete(key);
    }
    return [...this.#commitments.values()];
  }

  /** `isWanted` is asked when the bind's turn comes, which may be much later. */
  async bind(assignment: Assignment, isWanted: () => boolean): Promise<void> {
    const { podKey, uid, nodeName } = assignment;
    const commitment: Commitment = { ...assignment, kind: 'bind', expiresAtMs: Infinity };
    this.#commitments.set(podKey, commitment);
    this.#tried.set(podKey, uid);
    try {
      if (await this.#send(assignment, isWanted)) return this.#announce(assignment);
      commitment.expiresAtMs = 0;
    } catch (error) {
      commitment.expiresAtMs = hasStatus(error, 400, 403, 422) ? 0 : Date.now() + DOUBT_MS;
      if (hasStatus(error, 404, 409) || this.#term.signal.aborted) return;
      this.#term.log({ level: 'warn', message: 'cannot bind', pod: podKey, node: nodeName, error: messageOf(error) });
    }
  }

  /** A nomination is only a hint, so one that fails is let go. */
  async nominate(assignment: Assignment): Promise<void> {
    const { podKey, uid, nodeName } = assignment;
    const commitment: Commitment = { ...assignment, kind: 'nomination', expiresAtMs: Infinity };
    this.#commitments.set(podKey, commitment);
    const ref = { resource: RESOURCES.pods, ...splitKey(podKey) };
    const patch = { metadata: { uid }, status: { nominatedNodeName: nodeName } };
    try {
      await this.#writes.pod(() => this.#term.kube.patch(ref, patch, 'status'));
    } catch (error) {
      if (hasStatus(error, 404, 409, 422) || this.#term.signal.aborted) return;
      this.#term.log({ level: 'warn', message: 'cannot nominate', pod: podKey, error: messageOf(error) });
    } finally {
      commitment.expiresAtMs = Date.now() + NOMINATION_MS;
    }
  }

  /** A request without an answer may have landed, so it is only ever repeated for the same node. */
  async #send({ podKey, uid, nodeName }: Assignment, isWanted: () => boolean): Promise<boolean> {
    const { kube, signal } = this.#term;
    const { namespace = '', name } = splitKey(podKey);
    const send = async (): Promise<boolean> => {
      if (!isWanted()) return false;
      await kube.bind({ namespace, name, uid }, nodeName);
      return true;
    };
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#writes.pod(send);
      } catch (error) {
        if (attempt === BIND_ATTEMPTS || signal.aborted || hasStatus(error, 400, 403, 404, 409, 422)) throw error;
        await sleep(backoffMs(attempt, SECOND_MS / 2, 8 * SECOND_MS), signal);
      }
    }
  }

  #announce({ podKey, uid, nodeName }: Assignment): void {
    this.#notify({
      about: { resource: RESOURCES.pods, key: podKey, uid },
      type: 'Normal',
      reason: 'Scheduled',
      message: `Joinery assigned ${podKey} to ${nodeName}, which it launched with room for this pod.`,
    });
  }
}
