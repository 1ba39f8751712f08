import type { Timers } from '../timers.ts';

/** A real scheduler places about 340 pods a second. */
const TURN = { everyMs: 100, pods: 34 };
const MAX_BACKOFF_MS = 10_000;

interface Entry {
  readonly key: string;
  readonly priority: number;
  failures: number;
  notBeforeMs: number;
}

/** Pods take turns by priority, then in order of arrival. One that fails is parked until an event may help it. */
export class SchedulingQueue {
  readonly #entries = new Map<string, Entry>();
  readonly #active = new Map<number, Set<Entry>>();
  readonly #backingOff = new Set<Entry>();
  readonly #parked = new Set<Entry>();
  readonly #timers: Timers;
  readonly #attempt: (key: string) => void;
  #due = false;

  constructor(timers: Timers, attempt: (key: string) => void) {
    this.#timers = timers;
    this.#attempt = attempt;
  }

  add(key: string, priority: number): void {
    if (this.#entries.has(key)) return;
    const entry = { key, priority, failures: 0, notBeforeMs: 0 };
    this.#entries.set(key, entry);
    this.#activate(entry);
  }

  remove(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#entries.delete(key);
    for (const set of [this.#active.get(entry.priority), this.#backingOff, this.#parked]) set?.delete(entry);
  }

  park(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    entry.notBeforeMs = Date.now() + Math.min(MAX_BACKOFF_MS, 1000 * 2 ** entry.failures++);
    this.#parked.add(entry);
  }

  wake(helps: (key: string) => boolean): void {
    for (const entry of this.#parked) {
      if (!helps(entry.key)) continue;
      this.#parked.delete(entry);
      this.#backingOff.add(entry);
      this.#request();
    }
  }

  #activate(entry: Entry): void {
    this.#active.set(entry.priority, (this.#active.get(entry.priority) ?? new Set()).add(entry));
    this.#request();
  }

  #request(): void {
    if (this.#due) return;
    this.#due = true;
    this.#timers.after(TURN.everyMs, () => this.#turn());
  }

  #turn(): void {
    const now = Date.now();
    for (const entry of this.#backingOff) {
      if (entry.notBeforeMs <= now && this.#backingOff.delete(entry)) this.#activate(entry);
    }
    let budget = TURN.pods;
    for (const [, entries] of [...this.#active].sort(([a], [b]) => b - a)) {
      for (const entry of entries) {
        if (budget-- <= 0) break;
        entries.delete(entry);
        this.#attempt(entry.key);
      }
    }
    this.#due = false;
    if (budget < 0 || this.#backingOff.size > 0) this.#request();
  }
}
