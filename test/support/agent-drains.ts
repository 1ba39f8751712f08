import { RESOURCES } from '../../agent/kube/resources.ts';
import { isActive, isReady } from '../../local/cluster/objects.ts';
import { movablePods } from '../../shared/disruption/displace.ts';
import type { Retirement } from '../../shared/model/disruption.ts';
import { RETIRE_TAINT } from '../../shared/model/names.ts';
import type { RetireNode } from '../../shared/protocol/commands.ts';
import { gatedNode, type Harness, harness } from './agent-harness.ts';
import { type Manifest, readyNode } from './rig-objects.ts';

export interface Drains extends Harness {
  readonly agent: ReturnType<Harness['start']>;
  /** Orders a voluntary drain of `old`, with room for the pods that the control plane knows of. */
  retire(extra?: Partial<RetireNode>): void;
  /** As the control plane has heard it. */
  retirement(node?: string): Retirement | undefined;
  isTainted(): boolean;
  serving(prefix: string): number;
  /** Lets time pass, and gives the fewest Ready pods that the workload had meanwhile. */
  fewestServing(prefix: string, ms: number): Promise<number>;
  pause(scope: string | null): Promise<unknown>;
}

export function openNode(name: string): Manifest {
  return gatedNode(name, { spec: { taints: [] } });
}

export const SPARE = readyNode('spare', { cpu: '16' }, { 'topology.kubernetes.io/zone': 'a' });

/** These objects' pods run on Joinery's node `old`, which is the only node. */
export async function runningOnOld(...objects: object[]): Promise<Drains> {
  const h = await harness();
  const agent = h.start();
  await h.after(25_000, openNode('old'), ...objects);
  let revision = 0;
  const serving = (prefix: string): number => h.pods(prefix).filter((pod) => isActive(pod) && isReady(pod)).length;
  return {
    ...h,
    agent,
    serving,
    retire: (extra) =>
      h.plane.send({
        type: 'RetireNode',
        instanceId: 'i-old',
        moveId: 'move-1',
        revision: ++revision,
        reason: 'Underutilized',
        step: 'drain',
        voluntary: true,
        expected: movablePods(h.plane.view, 'old'),
        releaseAtMs: Date.now() + 600_000,
        ...extra,
      }),
    retirement: (node = 'old') => h.plane.view.node.get(node)?.retirement,
    isTainted: () => h.node('old')?.spec?.taints?.some(({ key }) => key === RETIRE_TAINT.key) ?? false,
    async fewestServing(prefix, ms) {
      let fewest = Infinity;
      for (let passed = 0; passed < ms; passed += 50) {
        await h.after(50);
        fewest = Math.min(fewest, serving(prefix));
      }
      return fewest;
    },
    pause: (scope) =>
      h.patch(RESOURCES.namespaces, 'kube-system', { metadata: { annotations: { 'joinery.dev/pause': scope } } }),
  };
}
