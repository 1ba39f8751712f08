import type { KubeObject, ObjectRef } from '../../agent/kube/api.ts';
import type { InterruptionKind } from '../../shared/protocol/retire.ts';
import type { Fault } from './faults.ts';
import type { World } from './world.ts';

export type Change = { readonly atMs: number } & (
  | { readonly apply: readonly KubeObject[] }
  | { readonly scale: ObjectRef; readonly replicas: number }
  | { readonly delete: ObjectRef }
  | { readonly interrupt: InterruptionKind; readonly count: number }
);

/** Times count from the start of the run. */
export interface Timeline {
  readonly changes: readonly Change[];
  readonly faults: readonly Fault[];
}

/** The oldest running instances get it. EC2 warns and advises only of spot instances. */
function interrupt({ aws }: World, kind: InterruptionKind, count: number): void {
  const isForSpot = kind === 'spot-warning' || kind === 'rebalance';
  const open = aws
    .instances()
    .filter(({ state, capacityType }) => state === 'running' && (!isForSpot || capacityType === 'spot'));
  for (const { instanceId } of open.slice(0, count)) aws.interrupt(instanceId, kind);
}

async function make(world: World, change: Change): Promise<void> {
  const { cluster } = world;
  if ('apply' in change) await cluster.apply(change.apply);
  else if ('scale' in change) await cluster.kube.patch(change.scale, { spec: { replicas: change.replicas } });
  else if ('interrupt' in change) interrupt(world, change.interrupt, change.count);
  else await cluster.kube.delete(change.delete);
}

/** Runs until the last change has been made and the last fault has ended. */
export async function play(world: World, { changes, faults }: Timeline): Promise<void> {
  const advanceTo = (atMs: number): Promise<void> => world.advance(Math.max(0, world.startMs + atMs - Date.now()));
  for (const change of changes.toSorted((a, b) => a.atMs - b.atMs)) {
    await advanceTo(change.atMs);
    await make(world, change);
  }
  await advanceTo(Math.max(0, ...faults.map(({ untilMs }) => untilMs)));
}
