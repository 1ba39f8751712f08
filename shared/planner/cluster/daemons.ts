import type { ClusterView } from '../../model/cluster-view.ts';
import { byIdentity, sortedEntries } from '../../model/collections.ts';
import { addResources, type Resources } from '../../model/resources.ts';
import { matchesNodeAffinity } from '../rules/node-affinity.ts';
import { untolerated } from '../rules/taints.ts';
import type { Daemon, NodeLike } from './node.ts';

export const allDaemons = byIdentity((daemonSets: ClusterView['daemonSet']): readonly Daemon[] =>
  sortedEntries(daemonSets).map(([key, { template, blocked }]) => ({ key, template, blocked: blocked !== undefined })),
);

export function belongsOn({ template }: Daemon, node: Omit<NodeLike, 'daemons'>): boolean {
  return !untolerated(template.tolerations, node.taints) && matchesNodeAffinity(template, node);
}

export const daemonRequests = byIdentity(
  (daemons: readonly Daemon[]): Resources =>
    daemons.reduce((total: Resources, { template }) => addResources(total, template.requests), {
      pods: daemons.length,
    }),
);
