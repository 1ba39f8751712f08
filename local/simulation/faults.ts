import type { Faults, Offering } from '../aws/faults.ts';
import type { KubeletOptions } from '../kubelet/kubelets.ts';

export const FAULT_KINDS = ['stock-out', 'outage', 'repeated-messages', 'failing-boots'] as const;

/** A stock-out or a boot failure hits the offerings that match. An absent field matches any. */
export interface Fault extends Partial<Offering> {
  readonly kind: (typeof FAULT_KINDS)[number];
  readonly atMs: number;
  readonly untilMs: number;
}

export function injections(
  faults: readonly Fault[],
  startMs: number,
): { faults: Faults; quirks: KubeletOptions['quirks'] } {
  const isOn = (kind: Fault['kind'], offering?: Offering): boolean =>
    faults.some((fault) => {
      const elapsedMs = Date.now() - startMs;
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
