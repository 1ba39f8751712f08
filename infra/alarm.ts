import { Stack } from 'aws-cdk-lib';
import { Alarm, ComparisonOperator, type IMetric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import { ALARM_TOPIC_NAME } from './names.ts';

interface AlarmProps {
  readonly description: string;
  readonly metric: IMetric;
  readonly above?: number;
  readonly periods?: number;
  readonly missing?: TreatMissingData;
}

/** An alarm that tells the base stack's topic. */
export function addAlarm(scope: Construct, id: string, props: AlarmProps): void {
  const alarmActionArn = Stack.of(scope).formatArn({ service: 'sns', resource: ALARM_TOPIC_NAME });
  new Alarm(scope, id, {
    alarmDescription: `${props.description} See "Alarms" in Joinery's docs/deploying.md.`,
    metric: props.metric,
    comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
    threshold: props.above ?? 0,
    evaluationPeriods: props.periods ?? 1,
    treatMissingData: props.missing ?? TreatMissingData.NOT_BREACHING,
  }).addAlarmAction({ bind: () => ({ alarmActionArn }) });
}
