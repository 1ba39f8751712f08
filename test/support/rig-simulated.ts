import { onTestFinished } from 'vitest';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { type VirtualClock, virtualClock } from '../../local/clock.ts';
import { type ClusterOptions, type SimulatedCluster, simulatedCluster } from '../../local/cluster/cluster.ts';
import type { Node, Pod } from '../../local/cluster/objects.ts';

export interface SimulatedRig extends SimulatedCluster {
  readonly clock: VirtualClock;
  /** Applies the objects, and lets the cluster come to rest. */
  settle(...objects: object[]): Promise<void>;
  pods(prefix?: string): Pod[];
  pod(name: string): Pod | undefined;
  node(name: string): Node | undefined;
  /** The node that a pod is on, or the scheduler's message. */
  outcome(name: string): string | undefined;
}

/** A simulated cluster on a virtual clock, both of which end with the test. */
export function simulatedRig(options: Partial<ClusterOptions> = {}): SimulatedRig {
  const clock = virtualClock(Date.UTC(2027, 0, 1));
  const cluster = simulatedCluster({ seed: 1, ...options });
  onTestFinished(() => {
    cluster.stop();
    clock.uninstall();
  });
  const pods = (prefix = ''): Pod[] =>
    cluster.objects<Pod>(RESOURCES.pods).filter(({ metadata }) => metadata.name.startsWith(prefix));
  const pod = (name: string): Pod | undefined => pods().find(({ metadata }) => metadata.name === name);
  return {
    ...cluster,
    clock,
    pods,
    pod,
    node: (name) => cluster.objects<Node>(RESOURCES.nodes).find(({ metadata }) => metadata.name === name),
    outcome: (name) => pod(name)?.spec.nodeName ?? pod(name)?.status?.conditions?.[0]?.message,
    async settle(...objects) {
      await cluster.apply(objects);
      if (!(await clock.runUntil(cluster.isIdle, 3_600_000))) throw new Error('the cluster did not come to rest');
    },
  };
}
