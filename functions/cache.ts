/** Remembers answers for a while, across warm invocations. A failure is not remembered. */
export class Cache<Value> {
  private readonly entries = new Map<string, { expiresAtMs: number; value: Promise<Value> }>();
  private readonly lifetimeMs: number;

  constructor(lifetimeMs: number) {
    this.lifetimeMs = lifetimeMs;
  }

  get(key: string, load: () => Promise<Value>): Promise<Value> {
    const now = Date.now();
    for (const [other, { expiresAtMs }] of this.entries) {
      if (expiresAtMs <= now) this.forget(other);
    }
    const known = this.entries.get(key);
    if (known) return known.value;
    const value = load();
    this.entries.set(key, { expiresAtMs: now + this.lifetimeMs, value });
    value.catch(() => this.forget(key));
    return value;
  }

  forget(key: string): void {
    this.entries.delete(key);
  }
}
