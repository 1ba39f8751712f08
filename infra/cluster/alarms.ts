import { Duration } from 'aws-cdk-lib';
import { Metric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { METRIC_NAMESPACE, metricDimensions } from '../../shared/protocol/wiring.ts';
import { addAlarm } from '../alarm.ts';
import type { Queues } from './queues.ts';

interface AlarmsProps {
  readonly cluster: string;
  readonly queues: Queues;
  readonly workflows: Readonly<Record<'launch' | 'retire', IStateMachine>>;
  readonly consolidate: IFunction;
}

export class Alarms extends Construct {
  constructor(scope: Construct, id: string, { cluster, queues, workflows, consolidate }: AlarmsProps) {
    super(scope, id);
    const period = Duration.minutes(1);
    const measure = (metricName: string): Metric =>
      new Metric({
        namespace: METRIC_NAMESPACE,
        metricName,
        dimensionsMap: metricDimensions(cluster),
        statistic: 'Maximum',
        period,
      });
    addAlarm(this, 'QuarantinedPods', {
      description: `${cluster}: pods are quarantined, and get no nodes.`,
      metric: measure('QuarantinedPods'),
      missing: TreatMissingData.IGNORE,
    });
    addAlarm(this, 'DeadLetters', {
      description: `${cluster}: the dead-letter queue explains why a workload was quarantined.`,
      metric: queues.deadLetters.metricApproximateNumberOfMessagesVisible({ period }),
    });
    addAlarm(this, 'RejectedMessages', {
      description: `${cluster}: a message to the control plane could not be parsed or processed.`,
      metric: queues.rejected.metricApproximateNumberOfMessagesVisible({ period }),
    });
    addAlarm(this, 'SilentAgent', {
      description: `${cluster}: the agent is silent or the schedule function is failing, so nothing scales.`,
      metric: measure('AgentSilenceSeconds'),
      above: 180,
      periods: 3,
      missing: TreatMissingData.BREACHING,
    });
    addAlarm(this, 'FailedWorkflows', {
      description: `${cluster}: a launch got no answer from EC2, or its nodes did not join in time.`,
      metric: workflows.launch.metricFailed({ period: Duration.minutes(5) }),
    });
    addAlarm(this, 'FailedRetirements', {
      description: `${cluster}: a retire workflow failed, so a drained instance may still be running.`,
      metric: workflows.retire.metricFailed({ period: Duration.minutes(5) }),
    });
    addAlarm(this, 'ConsolidationFailing', {
      description: `${cluster}: the consolidate function keeps failing, so nodes are not shrunk, repaired or replaced.`,
      metric: consolidate.metricErrors({ period: Duration.minutes(10) }),
      periods: 3,
    });
    addAlarm(this, 'FailedDecisions', {
      description: `${cluster}: the schedule function takes in facts but fails to decide, so nothing scales.`,
      metric: measure('FailedDecisions').with({ statistic: 'Minimum' }),
      periods: 5,
    });
    addAlarm(this, 'BlockedRepairs', {
      description: `${cluster}: a DaemonSet does not fit on some nodes, and its repair is blocked.`,
      // A block that passes by itself is no reason to wake anyone.
      metric: measure('BlockedRepairs').with({ statistic: 'Minimum', period: Duration.minutes(5) }),
      periods: 3,
      missing: TreatMissingData.IGNORE,
    });
  }
}
