import type { KubeApi } from './kube/api.ts';
import type { Log } from './log.ts';
import type { Uplink } from './uplink.ts';

/** What every part of a leading agent works with. The signal aborts when it stops leading. */
export interface Term {
  readonly kube: KubeApi;
  readonly uplink: Uplink;
  readonly log: Log;
  readonly signal: AbortSignal;
}

/** The API with its writes cut off once the signal aborts, so that queued work cannot outlive the Lease. */
export function fenced(kube: KubeApi, signal: AbortSignal): KubeApi {
  const whileLeading = async <Result>(write: () => Promise<Result>): Promise<Result> => {
    signal.throwIfAborted();
    return write();
  };
  return {
    list: (resource, page) => kube.list(resource, page),
    watch: (resource, version, onEvent, until) => kube.watch(resource, version, onEvent, until),
    get: (ref) => kube.get(ref),
    create: (resource, object, options) => whileLeading(() => kube.create(resource, object, options)),
    patch: (ref, patch, subresource) => whileLeading(() => kube.patch(ref, patch, subresource)),
    delete: (ref, options) => whileLeading(() => kube.delete(ref, options)),
    bind: (pod, nodeName) => whileLeading(() => kube.bind(pod, nodeName)),
    evict: (pod) => whileLeading(() => kube.evict(pod)),
  };
}
