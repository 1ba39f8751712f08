import type { Pod, PodShape } from '../../model/pods.ts';
import type { Resources } from '../../model/resources.ts';
import type { Taint } from '../../model/taints.ts';

export interface Daemon {
  readonly key: string;
  readonly template: PodShape;
  readonly blocked: boolean;
}

/** What rules read of a node, whether it exists or is only on offer. */
export interface NodeLike {
  /** Absent until the node has registered. */
  readonly name?: string | undefined;
  readonly taints: readonly Taint[];
  /** DaemonSets that belong here and have no pod here yet. */
  readonly daemons: readonly Daemon[];
  label(key: string): string | undefined;
}

/** Pods on one node that no rule can tell apart. */
export interface Residents {
  readonly pod: Pod;
  readonly shape: PodShape;
  readonly count: number;
}

/** One particular node, as it was before the plan put anything on it. */
export interface Host extends NodeLike {
  readonly id: string;
  /**
   * A closed node takes no pods, but it and its pods count in topology. A foreseen one only holds the domains that an
   * earlier try at the same plan opened.
   */
  readonly stage: 'open' | 'closed' | 'incoming' | 'planned' | 'foreseen';
  /** What its pods and its DaemonSets leave. */
  readonly free: Resources;
  /** Volumes that each driver can attach. A driver that is absent has no limit. */
  readonly volumeLimits: Readonly<Record<string, number | null>>;
  /** By shape. */
  readonly residents: ReadonlyMap<string, readonly Residents[]>;
  /** Other nodes that EC2 may deliver in its place. */
  readonly standIns: readonly NodeLike[];
}
