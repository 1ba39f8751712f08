import * as z from 'zod';
import { contentHash } from '../model/hash.ts';

// Names on which the CDK app and the functions must agree.

/** What EKS allows. */
export const CLUSTER_NAME = /^[0-9A-Za-z][\w-]{0,99}$/;

export const CATALOG_KEY = 'catalog.json.gz';

/** The parts of a cluster's bucket. */
export const KEY_PREFIX = { userData: 'user-data/', snapshots: 'snapshots/', records: 'records/' } as const;

/** The key attributes of the log's table. */
export const LOG_KEY = { partition: 'logName', sort: 'logPosition' } as const;

/** `joinery pause` finds the inbox by this name. A queue's name holds 80 characters, and a cluster's 100. */
export function inboxName(cluster: string): string {
  return `joinery-inbox-${cluster.slice(0, 40)}-${contentHash(cluster)}.fifo`;
}

/** The inbox has one message group, so that one invocation runs at a time. */
export const INBOX_GROUP = 'inbox';

export const RESOLVE_DETAIL_TYPE = 'ResolveClass';
export const PROPOSE_DETAIL_TYPE = 'RequestProposal';

/** An older request is dropped. It is the shortest age that EventBridge and Lambda can be given. */
export const PROPOSAL_REQUEST_LIFE_SECONDS = 60;

/** The `source` of the events that a cluster's `schedule` function sends. No agent may use it. */
export function scheduleSource(cluster: string): string {
  return `joinery.schedule.${cluster}`;
}

export const INTERRUPTION_DETAIL_TYPE = 'Interruption';

/** The `source` under which the `interruption` function tells a cluster of its instances. No cluster's role may use it. */
export function interruptionSource(cluster: string): string {
  return `joinery.interruption.${cluster}`;
}

/** In the map from node roles to instance profiles, the key that serves every role. Only local runs have it. */
export const ANY_ROLE = '*';

export const METRIC_NAMESPACE = 'Joinery';

/** Powertools adds `service` to every metric, and an alarm sees a metric only if it names all its dimensions. */
export function metricDimensions(cluster: string): Record<string, string> {
  return { service: 'joinery', Cluster: cluster };
}

/** A cluster's limits, as the configuration states them and `schedule` finds them in its environment. */
export const StoredLimits = z.strictObject({
  vcpus: z.int().nonnegative().optional(),
  dollarsPerHour: z.number().nonnegative().optional(),
});
