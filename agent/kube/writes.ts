import PQueue from 'p-queue';

const URGENT_AT_ONCE = 32;
const BACKGROUND_AT_ONCE = 4;

/** Bounds the agent's writes, and lets those that pods wait for go ahead of those that only inform. */
export class Writes {
  readonly #urgent = new PQueue({ concurrency: URGENT_AT_ONCE });
  readonly #background = new PQueue({ concurrency: BACKGROUND_AT_ONCE });

  /** A node's patch goes ahead of queued binds: it starts a wait, or ends one. */
  node<Result>(write: () => Promise<Result>): Promise<Result> {
    return this.#urgent.add(write, { priority: 1, throwOnTimeout: true });
  }

  pod<Result>(write: () => Promise<Result>): Promise<Result> {
    return this.#urgent.add(write, { throwOnTimeout: true });
  }

  background<Result>(write: () => Promise<Result>): Promise<Result> {
    return this.#background.add(() => this.#urgent.onEmpty().then(write), { throwOnTimeout: true });
  }
}
