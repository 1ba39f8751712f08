import { Gauge, Registry } from 'prom-client';
import { sum } from '../../shared/model/collections.ts';
import type { AgentStatus, LeaderStatus } from './status.ts';

type Sample = readonly [labels: Record<string, string>, value: number];

interface Family {
  readonly name: string;
  readonly help: string;
  readonly labelNames?: readonly string[];
  /** Samples with equal labels are added up. */
  samples(status: LeaderStatus, nowMs: number): Sample[];
}

const FAMILIES: readonly Family[] = [
  {
    name: 'joinery_pending_pods',
    help: 'Pods that the scheduler has found no node for.',
    labelNames: ['state', 'reason'],
    samples: ({ pending }) => pending.map(({ state, reason, count }) => [{ state, reason }, count]),
  },
  {
    name: 'joinery_pending_pod_oldest_age_seconds',
    help: 'Age of the oldest such pod.',
    labelNames: ['state', 'reason'],
    samples: ({ pending }, nowMs) =>
      pending.map(({ state, reason, oldestCreatedMs }) => [{ state, reason }, (nowMs - oldestCreatedMs) / 1000]),
  },
  {
    name: 'joinery_quarantined_pods',
    help: 'Pods that are left out of all planning.',
    samples: ({ pending }) => [[{}, sum(pending, ({ state, count }) => (state === 'quarantined' ? count : 0))]],
  },
  {
    name: 'joinery_nodes',
    help: "Joinery's nodes, including those that are being launched.",
    labelNames: ['pool', 'phase'],
    samples: ({ fleet }) => fleet.map(({ pool = '', phase }) => [{ pool, phase }, 1]),
  },
  {
    name: 'joinery_nodes_cost_dollars_per_hour',
    help: 'What those nodes cost, at their prices when launched.',
    labelNames: ['pool'],
    samples: ({ fleet }) => fleet.map(({ pool = '', pricePerHour = 0 }) => [{ pool }, pricePerHour]),
  },
  {
    name: 'joinery_unreadable_objects',
    help: 'Objects that could not be read, and are set aside.',
    samples: ({ unreadableObjects }) => [[{}, unreadableObjects]],
  },
  {
    name: 'joinery_unacknowledged_batches',
    help: 'Batches of facts that the control plane has not acknowledged.',
    samples: ({ unacknowledgedBatches }) => [[{}, unacknowledgedBatches]],
  },
  {
    name: 'joinery_last_acknowledgement_timestamp_seconds',
    help: 'When the control plane last acknowledged a batch; 0 if it never has.',
    samples: ({ lastAcknowledgedMs = 0 }) => [[{}, lastAcknowledgedMs / 1000]],
  },
  {
    name: 'joinery_watch_lag_seconds',
    help: 'How long the most outdated watch has been broken.',
    samples: ({ observedAtMs }, nowMs) => [[{}, Math.max(0, nowMs - observedAtMs) / 1000]],
  },
];

/** A standby reports only that it is one, so that sums over all agents count nothing twice. */
export function metricsOf({ leading, cluster }: AgentStatus, nowMs: number): Registry {
  const registry = new Registry();
  const registers = [registry];
  new Gauge({ name: 'joinery_agent_leading', help: '1 on the agent that holds the Lease.', registers }).set(+leading);
  if (!cluster) return registry;
  for (const { name, help, labelNames = [], samples } of FAMILIES) {
    const gauge = new Gauge({ name, help, labelNames, registers });
    for (const [labels, value] of samples(cluster, nowMs)) gauge.inc(labels, value);
  }
  return registry;
}
