import type { Reading, UserData } from '../../shared/kubernetes/read.ts';
import type { FactChange } from '../../shared/model/facts.ts';
import { backoffMs, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import type { Resource } from '../kube/api.ts';
import type { Notify } from '../kube/events.ts';
import { type RawObject, withoutManagedFields } from '../kube/objects.ts';
import { RESOURCES } from '../kube/resources.ts';
import { messageOf } from '../log.ts';
import type { Term } from '../term.ts';
import { sleep } from '../timing.ts';
import type { Reader } from './reader.ts';
import type { FactStore } from './store.ts';

export interface Manifest {
  readonly resource: Resource;
  readonly name: string;
  readonly object: RawObject;
}

/** When two objects give a fact of the same name, the later kind here wins. */
export const MANIFEST_KINDS: readonly Resource[] = [
  RESOURCES.provisioners,
  RESOURCES.awsNodeTemplates,
  RESOURCES.nodePools,
  RESOURCES.ec2NodeClasses,
  RESOURCES.nodeOverlays,
];

/** Keeps the facts of pools, classes and overlays. A class is held back until its user data is stored. */
export class ManifestFacts {
  /** By `Kind/name`. */
  readonly manifests = new Map<string, Manifest>();
  /** First attempts at storing user data that have not ended yet. */
  readonly uploads = new Set<Promise<void>>();

  readonly #term: Term;
  readonly #store: FactStore;
  readonly #reader: Reader;
  readonly #notify: Notify;
  readonly #facts = new Map<string, { rank: number; changes: readonly FactChange[] }>();
  readonly #storedHashes = new Set<string>();

  constructor(term: Term, store: FactStore, reader: Reader, notify: Notify) {
    this.#term = term;
    this.#store = store;
    this.#reader = reader;
    this.#notify = notify;
  }

  update(resource: Resource, name: string, object: RawObject | undefined): void {
    const manifest = { resource, name, object: withoutManagedFields(object ?? {}) };
    if (object) this.manifests.set(idOf(manifest), manifest);
    else this.manifests.delete(idOf(manifest));
    const wasSetAside = this.#store.get('unreadable', idOf(manifest));
    const reading = this.#reader.read(resource, name, object);
    this.#warn(manifest, reading);
    if (!reading?.userData || this.#storedHashes.has(reading.userData.hash)) {
      this.#publish(manifest, reading?.changes ?? []);
      return;
    }
    // It stays set aside until the upload has worked.
    if (wasSetAside) this.#store.set({ kind: 'unreadable', key: idOf(manifest), value: wasSetAside });
    this.#upload(manifest, reading.userData, 1);
  }

  #upload(manifest: Manifest, userData: UserData, attempt: number): void {
    const { resource, name, object } = manifest;
    const { uplink, signal } = this.#term;
    const isLatest = (): boolean => !signal.aborted && this.manifests.get(idOf(manifest)) === manifest;
    const upload = uplink.storeUserData(userData.hash, userData.text).then(
      () => {
        this.uploads.delete(upload);
        this.#storedHashes.add(userData.hash);
        if (isLatest()) this.update(resource, name, object);
      },
      (error) => {
        this.uploads.delete(upload);
        if (!isLatest()) return;
        this.#publish(manifest, []);
        this.#reader.setAside(resource, name, object, `spec.userData could not be stored: ${messageOf(error)}`);
        void sleep(backoffMs(attempt, SECOND_MS, MINUTE_MS), signal).then(() => {
          if (isLatest()) this.#upload(manifest, userData, attempt + 1);
        });
      },
    );
    if (attempt === 1) this.uploads.add(upload);
  }

  #warn({ resource, name, object }: Manifest, reading: Reading | undefined): void {
    if (!reading?.warnings.length) return;
    this.#notify({
      about: { resource, key: name, uid: object.metadata?.uid },
      type: 'Warning',
      reason: 'ManifestWarning',
      message: reading.warnings.map(({ field, message }) => `${field}: ${message}`).join('\n'),
    });
  }

  #publish(manifest: Manifest, changes: readonly FactChange[]): void {
    const id = idOf(manifest);
    const touched = [...(this.#facts.get(id)?.changes ?? []), ...changes];
    if (changes.length > 0) this.#facts.set(id, { rank: MANIFEST_KINDS.indexOf(manifest.resource), changes });
    else this.#facts.delete(id);
    const ranked = [...this.#facts.values()].sort((a, b) => a.rank - b.rank).flatMap((entry) => entry.changes);
    for (const { kind, key } of touched) {
      this.#store.set(ranked.findLast((one) => one.kind === kind && one.key === key) ?? { kind, key, value: null });
    }
  }
}

export function idOf({ resource, name }: Manifest): string {
  return `${resource.kind}/${name}`;
}
