import { type Admission, NO_ADMISSION } from '../../shared/kubernetes/admission.ts';
import { describeProblem, InputError } from '../../shared/kubernetes/input-error.ts';
import { type Reading, readObject } from '../../shared/kubernetes/read.ts';
import type { Resource } from '../kube/api.ts';
import type { Notify } from '../kube/events.ts';
import type { RawObject, RawPod } from '../kube/objects.ts';
import { messageOf } from '../log.ts';
import { MAX_FACT_BYTES } from '../sync/packing.ts';
import type { FactStore } from './store.ts';

/** Reads objects, and keeps an `unreadable` fact for each that cannot be read. */
export class Reader {
  readonly #store: FactStore;
  readonly #notify: Notify;

  constructor(store: FactStore, notify: Notify) {
    this.#store = store;
    this.#notify = notify;
  }

  /** Gives nothing for an object that is gone or is set aside. */
  read(
    resource: Resource,
    key: string,
    object: RawObject | undefined,
    admission: Admission = NO_ADMISSION,
  ): Reading | undefined {
    try {
      const reading =
        object && readObject({ ...object, apiVersion: resource.apiVersion, kind: resource.kind }, admission);
      if (reading) this.#checkSize(reading);
      this.#store.remove('unreadable', `${resource.kind}/${key}`);
      return reading;
    } catch (error) {
      const problem = error instanceof InputError ? describeProblem(error) : messageOf(error);
      this.setAside(resource, key, object ?? {}, problem);
      return undefined;
    }
  }

  setAside(resource: Resource, key: string, object: RawObject, problem: string): void {
    const nodeName = resource.kind === 'Node' ? key : (object as RawPod).spec?.nodeName;
    const value = { problem: problem.slice(0, 2000), ...(typeof nodeName === 'string' && { nodeName }) };
    this.#store.set({ kind: 'unreadable', key: `${resource.kind}/${key}`, value });
    this.#notify({
      about: { resource, key, uid: object.metadata?.uid },
      type: 'Warning',
      reason: 'Unreadable',
      message: `Joinery has set this object aside: ${value.problem}`,
    });
  }

  #checkSize({ changes }: Reading): void {
    for (const { kind, key, value } of changes) {
      if (kind === 'shape' && this.#store.get(kind, key)) continue;
      const bytes = Buffer.byteLength(JSON.stringify(value));
      if (bytes > MAX_FACT_BYTES) {
        throw new Error(`its scheduling fields take ${bytes} bytes, and the limit is ${MAX_FACT_BYTES}`);
      }
    }
  }
}
