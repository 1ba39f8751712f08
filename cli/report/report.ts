import type { InputWarning } from '../../shared/kubernetes/input-error.ts';
import type { CapacityType } from '../../shared/model/nodes.ts';
import type { Resources } from '../../shared/model/resources.ts';

export interface ReportedNode {
  readonly name: string;
  readonly nodePool: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly pricePerHour: number;
  readonly allocatable: Resources;
  /** By its pods and its DaemonSets' pods together. */
  readonly requested: Resources;
  /** `namespace/name`, without DaemonSets' pods. */
  readonly pods: readonly string[];
}

export interface ReportedVerdict {
  readonly workload: string;
  readonly pods: readonly string[];
  readonly state: 'waiting' | 'quarantined';
  readonly code: string;
  /** The whole explanation. */
  readonly message: string;
}

/** The end state that `plan` and `simulate` print. It is their JSON, and their text is made from it alone. */
export interface Report {
  readonly launch: readonly ReportedNode[];
  /** Pending or moved pods that go to nodes of the input. */
  readonly place: readonly { readonly pod: string; readonly node: string }[];
  readonly remove: readonly { readonly node: string; readonly reason: string }[];
  readonly unplaced: readonly ReportedVerdict[];
  readonly costPerHour: { readonly before: number; readonly after: number };
  readonly stats: { readonly planMs: number; readonly launches: number; readonly evictions: number };
  readonly warnings: readonly InputWarning[];
}
