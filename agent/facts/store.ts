import { isDeepStrictEqual } from 'node:util';
import { applyChanges, type ClusterView, emptyView } from '../../shared/model/cluster-view.ts';
import { FACT_KINDS, type FactChange, type FactKind, type FactValue } from '../../shared/model/facts.ts';

export type FactListener = (change: FactChange, previous: unknown) => void;

/** Changes are applied to the view in bulk, which is far cheaper than one by one. */
const MAX_STAGED = 1000;

/** The cluster's facts. Setting one to what it already is does nothing, and tells no listener. */
export class FactStore {
  #view = emptyView;
  readonly #staged = new Map(FACT_KINDS.map((kind) => [kind, new Map<string, FactChange>()]));
  #stagedCount = 0;
  readonly #listeners: FactListener[] = [];

  get view(): ClusterView {
    this.#apply();
    return this.#view;
  }

  get<Kind extends FactKind>(kind: Kind, key: string): FactValue<Kind> | undefined {
    const staged = this.#staged.get(kind)?.get(key);
    return (staged ? (staged.value ?? undefined) : this.#view[kind].get(key)) as FactValue<Kind> | undefined;
  }

  set(change: FactChange): void {
    const previous = this.get(change.kind, change.key);
    if (isDeepStrictEqual(previous ?? null, change.value)) return;
    this.#staged.get(change.kind)?.set(change.key, change);
    if (++this.#stagedCount >= MAX_STAGED) this.#apply();
    for (const listener of this.#listeners) listener(change, previous);
  }

  remove(kind: FactKind, key: string): void {
    this.set({ kind, key, value: null });
  }

  listen(listener: FactListener): void {
    this.#listeners.push(listener);
  }

  #apply(): void {
    if (this.#stagedCount === 0) return;
    const tables = [...this.#staged.values()];
    this.#view = applyChanges(
      this.#view,
      tables.flatMap((table) => [...table.values()]),
    );
    for (const table of tables) table.clear();
    this.#stagedCount = 0;
  }
}
