import type { KubeObject, ObjectRef } from '../../agent/kube/api.ts';
import type { Faults, Offering } from '../aws/faults.ts';
import type { KubeletOptions } from '../kubelet/kubelets.ts';
import { START_MS, type World } from './world.ts';

export const FAULT_KINDS = ['stock-out', 'outage', 'repeated-messages', 'failing-boots'] as const;

export type Change = { readonly atMs: number } & (
  | { readonly apply: readonly KubeObject[] }
  | { readonly scale: ObjectRef; readonly replicas: number }
  | { readonly delete: ObjectRef }
);

/** A stock-out or a boot failure hits the offerings that match. An absent field matches any. */
export interface Fault extends Partial<Offering> {
  readonly kind: (typeof FAULT_KINDS)[number];
  readonly atMs: number;
  readonly untilMs: number;
}

/** Times count from the start of the run. */
export interface Timeline {
  readonly changes: readonly Change[];
  readonly faults: readonly Fault[];
}

export function injections({ faults }: Timeline): { faults: Faults; quirks: KubeletOptions['quirks'] } {
  const isOn = (kind: Fault['kind'], offering?: Offering): boolean =>
    faults.some((fault) => {
      const elapsedMs = Date.now() - START_MS;
      const fields = ['instanceType', 'zone', 'capacityType'] as const;
      const matches = fields.every((field) => fault[field] === undefined || fault[field] === offering?.[field]);
      return fault.kind === kind && fault.atMs <= elapsedMs && elapsedMs < fault.untilMs && matches;
    });
  return {
    faults: {
      stockOut: (offering) => isOn('stock-out', offering),
      get outage() {
        return isOn('outage');
      },
      get repeatAndReorder() {
        return isOn('repeated-messages');
      },
    },
    quirks: (machine) => ({ neverRegisters: isOn('failing-boots', machine) }),
  };
}

async function make({ cluster }: World, change: Change): Promise<void> {
  if ('apply' in change) await cluster.apply(change.apply);
  else if ('scale' in change) await cluster.kube.patch(change.scale, { spec: { replicas: change.replicas } });
  else await cluster.kube.delete(change.delete);
}

/** Runs until the last change has been made and the last fault has ended. */
export async function play(world: World, { changes, faults }: Timeline): Promise<void> {
  const advanceTo = (atMs: number): Promise<void> => world.advance(Math.max(0, START_MS + atMs - Date.now()));
  for (const change of changes.toSorted((a, b) => a.atMs - b.atMs)) {
    await advanceTo(change.atMs);
    await make(world, change);
  }
  await advanceTo(Math.max(0, ...faults.map(({ untilMs }) => untilMs)));
}
