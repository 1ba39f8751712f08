/** Values by group and key. A group goes with its last value. */
export class Grouped<Value> {
  readonly #groups = new Map<string, Map<string, Value>>();

  set(group: string, key: string, value: Value): void {
    this.#groups.set(group, (this.#groups.get(group) ?? new Map()).set(key, value));
  }

  delete(group: string, key: string): void {
    const members = this.#groups.get(group);
    members?.delete(key);
    if (members?.size === 0) this.#groups.delete(group);
  }

  of(group: string): Value[] {
    return [...(this.#groups.get(group)?.values() ?? [])];
  }
}
