/** Timers that can all be cancelled at once. */
export class Timers {
  readonly #pending = new Set<ReturnType<typeof setTimeout>>();
  #stopped = false;

  get idle(): boolean {
    return this.#pending.size === 0;
  }

  /** Returns a function that cancels the call. */
  after(ms: number, act: () => void): () => void {
    if (this.#stopped) return () => {};
    const timer = setTimeout(() => {
      this.#pending.delete(timer);
      act();
    }, ms);
    this.#pending.add(timer);
    return () => {
      clearTimeout(timer);
      this.#pending.delete(timer);
    };
  }

  /** Never resolves once the timers are stopped, which ends the task that waits. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  stop(): void {
    this.#stopped = true;
    for (const timer of this.#pending) clearTimeout(timer);
    this.#pending.clear();
  }
}

export interface Pace {
  readonly everyMs: number;
  readonly keys: number;
}

const PROMPTLY: Pace = { everyMs: 20, keys: Number.POSITIVE_INFINITY };

/** Returns a function that asks for `work(key)` soon. Requests for one key are merged, and keys take turns. */
export function workQueue(timers: Timers, work: (key: string) => void, pace = PROMPTLY): (key: string) => void {
  const waiting = new Set<string>();
  let due = false;
  const run = (): void => {
    let budget = Number.isFinite(pace.keys) ? pace.keys : waiting.size;
    for (const key of waiting) {
      if (budget-- === 0) break;
      waiting.delete(key);
      work(key);
    }
    due = waiting.size > 0;
    if (due) timers.after(pace.everyMs, run);
  };
  return (key) => {
    waiting.add(key);
    if (due) return;
    due = true;
    timers.after(pace.everyMs, run);
  };
}
