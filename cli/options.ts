import type { ClusterLimits } from '../shared/planner/types.ts';

export const FAIL_ON = ['quarantined', 'unplaced', 'warnings'] as const;

export interface CommonOptions {
  readonly catalog?: string;
  readonly output: 'text' | 'json';
  readonly maxVcpus?: number;
  readonly maxDollarsPerHour?: number;
}

export interface PlanOptions extends CommonOptions {
  readonly failOn?: readonly (typeof FAIL_ON)[number][];
}

export interface SimulateOptions extends PlanOptions {
  readonly seed: number;
  readonly timeline?: string;
}

export interface LocalOptions extends CommonOptions {
  readonly kubeconfig: string;
  /** The shortest and longest time that a node takes to boot, in milliseconds. */
  readonly boot: [min: number, max: number];
  readonly binding: boolean;
}

export interface PauseOptions extends Pick<CommonOptions, 'output'> {
  readonly cluster: string;
  readonly pool?: string;
  readonly only?: 'disruption' | 'launches';
  readonly profile?: string;
  readonly region?: string;
}

export function clusterLimitsOf({ maxVcpus, maxDollarsPerHour }: CommonOptions): ClusterLimits {
  return {
    ...(maxVcpus !== undefined && { vcpus: maxVcpus }),
    ...(maxDollarsPerHour !== undefined && { dollarsPerHour: maxDollarsPerHour }),
  };
}
