import { KubeError, type Resource } from '../../agent/kube/api.ts';
import { objectKey, type Stored } from './objects.ts';

/** `object` is absent after a deletion, and `previous` after a creation. */
export type Listener<Item> = (object: Item | undefined, previous: Item | undefined) => void;

export interface Change {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED';
  readonly object: Stored;
}

interface Table {
  readonly objects: Map<string, Stored>;
  readonly listeners: Set<Listener<Stored>>;
  readonly history: Change[];
  /** Changes up to this version have left the history. */
  forgottenThrough: number;
}

const HISTORY_LENGTH = 2000;

/** Versions of one kind share their objects, as they do in etcd. */
export function groupKind({ apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>): string {
  return `${apiVersion.slice(0, apiVersion.indexOf('/') + 1)}${kind}`;
}

/** Versioned objects and their recent history. Objects are never changed in place, so readers may keep them. */
export class Store {
  readonly #tables = new Map<string, Table>();
  #version = 1;

  get version(): string {
    return String(this.#version);
  }

  get<Item extends Stored>(resource: Resource, key: string): Item | undefined {
    return this.#table(resource).objects.get(key) as Item | undefined;
  }

  all<Item extends Stored>(resource: Resource): Item[] {
    return [...this.#table(resource).objects.values()] as Item[];
  }

  /** Listeners run inside the write, so they must not write themselves. Returns a function that unsubscribes. */
  subscribe<Item extends Stored>(resource: Resource, listener: Listener<Item>): () => void {
    const { listeners } = this.#table(resource);
    listeners.add(listener as Listener<Stored>);
    return () => listeners.delete(listener as Listener<Stored>);
  }

  put<Item extends Stored>(resource: Resource, object: Item): Item {
    const table = this.#table(resource);
    const previous = table.objects.get(objectKey(object));
    const stored = this.#record(table, previous ? 'MODIFIED' : 'ADDED', object);
    table.objects.set(objectKey(object), stored);
    for (const listener of table.listeners) listener(stored, previous);
    return stored;
  }

  remove(resource: Resource, object: Stored): void {
    const table = this.#table(resource);
    const previous = table.objects.get(objectKey(object));
    this.#record(table, 'DELETED', object);
    table.objects.delete(objectKey(object));
    for (const listener of table.listeners) listener(undefined, previous);
  }

  changesAfter(resource: Resource, version: string): Change[] {
    const { history, forgottenThrough } = this.#table(resource);
    if (Number(version) < forgottenThrough) {
      throw new KubeError(410, `too old resource version: ${version} (${forgottenThrough})`);
    }
    return history.slice(history.findLastIndex(({ object }) => +object.metadata.resourceVersion <= +version) + 1);
  }

  latestChange(resource: Resource): Change | undefined {
    return this.#table(resource).history.at(-1);
  }

  forgetHistory(): void {
    for (const table of this.#tables.values()) {
      table.history.length = 0;
      table.forgottenThrough = this.#version;
    }
  }

  #record<Item extends Stored>(table: Table, type: Change['type'], object: Item): Item {
    const stored = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.#version) } };
    if (table.history.push({ type, object: stored }) > 2 * HISTORY_LENGTH) {
      table.forgottenThrough = Number(table.history.splice(0, HISTORY_LENGTH).at(-1)?.object.metadata.resourceVersion);
    }
    return stored;
  }

  #table(resource: Resource): Table {
    const name = groupKind(resource);
    let table = this.#tables.get(name);
    if (!table) {
      table = { objects: new Map(), listeners: new Set(), history: [], forgottenThrough: 0 };
      this.#tables.set(name, table);
    }
    return table;
  }
}
