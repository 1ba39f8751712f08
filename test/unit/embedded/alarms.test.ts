import { expect, test } from 'vitest';
import { type Alarm, type AlarmProperties, createAlarm } from '../../../local/aws/alarms.ts';
import { Metrics } from '../../../local/aws/metrics.ts';
import { testClock } from '../../support/embedded.ts';

function setUp(changes: Partial<AlarmProperties>): Alarm & { emit(value: number, cluster?: string): void } {
  const metrics = new Metrics();
  const properties = {
    Namespace: 'Test',
    MetricName: 'Pods',
    Dimensions: [{ Name: 'Cluster', Value: 'a' }],
    Statistic: 'Maximum',
    Period: 60,
    EvaluationPeriods: 1,
    ComparisonOperator: 'GreaterThanThreshold',
    Threshold: 0,
  };
  const _aws = { CloudWatchMetrics: [{ Namespace: 'Test', Dimensions: [['Cluster']], Metrics: [{ Name: 'Pods' }] }] };
  return {
    ...createAlarm('alarm', { ...properties, ...changes }, metrics),
    emit: (Pods, Cluster = 'a') => metrics.extract(JSON.stringify({ _aws, Cluster, Pods })),
  };
}

test('an alarm needs a breach in each of its periods, under its own dimensions', async () => {
  const clock = testClock();
  const { emit, state } = setUp({ EvaluationPeriods: 2, TreatMissingData: 'notBreaching' });
  emit(1);
  await clock.advance(60_000);
  emit(1, 'b');
  expect(state()).toBe('OK');
  emit(1);
  expect(state()).toBe('ALARM');
});

test.each([
  ['breaching', 0, 'ALARM'],
  ['notBreaching', 1, 'OK'],
  ['missing', 1, 'INSUFFICIENT_DATA'],
  ['ignore', 1, 'ALARM'],
  ['ignore', 0, 'OK'],
])('with missing data as %s, silence after a %i gives %s', async (TreatMissingData, value, expected) => {
  const clock = testClock();
  const { emit, state } = setUp({ TreatMissingData });
  emit(value);
  await clock.advance(600_000);
  expect(state()).toBe(expected);
});

test('an alarm on a metric that nothing publishes is refused', () => {
  expect(() => setUp({ Namespace: 'AWS/Lambda', MetricName: 'Throttles' })).toThrow('does not model');
});
