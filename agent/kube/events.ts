import { MINUTE_MS } from '../../shared/model/time.ts';
import { messageOf } from '../log.ts';
import type { Term } from '../term.ts';
import { sleep } from '../timing.ts';
import { hasStatus, type Resource } from './api.ts';
import { splitKey } from './objects.ts';
import { RESOURCES } from './resources.ts';
import type { Writes } from './writes.ts';

export interface Notice {
  readonly about: { readonly resource: Resource; readonly key: string; readonly uid?: string };
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

export type Notify = (notice: Notice) => void;

/** Events are written in bursts of this many, at most 25 a second. */
const BURST = 10;
const BURST_GAP_MS = 400;
const MAX_QUEUED = 2000;
const MAX_REMEMBERED = 20_000;
/** The API server drops an Event after an hour, so one that still holds is said again before then. */
const REPEAT_AFTER_MS = 45 * MINUTE_MS;
const REWORD_AFTER_MS = MINUTE_MS;
const MAX_MESSAGE_LENGTH = 4096;

function eventOf({ about: { resource, key, uid }, type, reason, message }: Notice, nowMs: number): object {
  const { namespace, name } = splitKey(key);
  const time = new Date(nowMs).toISOString();
  return {
    metadata: { namespace: namespace ?? 'default', generateName: `${name}-` },
    involvedObject: { apiVersion: resource.apiVersion, kind: resource.kind, namespace, name, uid },
    type,
    reason,
    message: message.slice(0, MAX_MESSAGE_LENGTH),
    source: { component: 'joinery' },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
}

/** Writes Kubernetes Events: each once, warnings first, and no faster than the API server should bear. */
export function eventRecorder({ kube, log, signal }: Term, writes: Writes): Notify {
  const queued = { Warning: new Map<string, Notice>(), Normal: new Map<string, Notice>() };
  const said = new Map<string, { message: string; atMs: number }>();
  let draining = false;

  function take(): [string, Notice] | undefined {
    const [next] = queued.Warning.size > 0 ? queued.Warning : queued.Normal;
    if (!next) return undefined;
    const [id, notice] = next;
    queued[notice.type].delete(id);
    said.delete(id);
    said.set(id, { message: notice.message, atMs: Date.now() });
    const [oldest = ''] = said.keys();
    if (said.size > MAX_REMEMBERED) said.delete(oldest);
    return next;
  }

  async function write([id, notice]: [string, Notice]): Promise<void> {
    try {
      await writes.background(() => kube.create(RESOURCES.events, eventOf(notice, Date.now())));
    } catch (error) {
      // A namespace that is gone or going takes no Events.
      if (signal.aborted || hasStatus(error, 403, 404)) return;
      said.delete(id);
      log({ level: 'warn', message: 'cannot write an Event', error: messageOf(error) });
    }
  }

  async function drain(): Promise<void> {
    draining = true;
    while (!signal.aborted && queued.Warning.size + queued.Normal.size > 0) {
      const burst = Array.from({ length: BURST }, take).filter((entry) => entry !== undefined);
      await Promise.all([...burst.map(write), sleep(BURST_GAP_MS, signal)]);
    }
    draining = false;
  }

  return (notice) => {
    const { about, type, reason, message } = notice;
    const id = `${about.uid ?? `${about.resource.kind}/${about.key}`}|${reason}`;
    const last = said.get(id);
    if (last && Date.now() - last.atMs < (last.message === message ? REPEAT_AFTER_MS : REWORD_AFTER_MS)) return;
    if (queued[type].size < MAX_QUEUED) queued[type].set(id, notice);
    if (!draining) void drain();
  };
}
