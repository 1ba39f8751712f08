/** Resolves early when the signal aborts. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const wake = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal.addEventListener('abort', wake);
  });
}

/** Waits for the work, however it ends, but no longer than `ms`. The work itself goes on. */
export function within(ms: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      resolve();
    };
    const timer = setTimeout(done, ms);
    work.then(done, done);
  });
}

/** One timer that many callers can bring forward. It never rings after the signal aborts. */
export class Alarm {
  readonly #ring: () => void;
  readonly #signal: AbortSignal;
  #timer: NodeJS.Timeout | undefined;
  #dueMs = Infinity;

  constructor(ring: () => void, signal: AbortSignal) {
    this.#ring = ring;
    this.#signal = signal;
    signal.addEventListener('abort', () => this.clear());
  }

  /** Rings at this time, unless it is set to ring sooner. */
  ringBy(dueMs: number): void {
    if (dueMs >= this.#dueMs || this.#signal.aborted) return;
    this.clear();
    this.#dueMs = dueMs;
    this.#timer = setTimeout(
      () => {
        this.#dueMs = Infinity;
        this.#ring();
      },
      Math.max(0, dueMs - Date.now()),
    );
  }

  ringWithin(ms: number): void {
    this.ringBy(Date.now() + ms);
  }

  clear(): void {
    clearTimeout(this.#timer);
    this.#dueMs = Infinity;
  }
}
