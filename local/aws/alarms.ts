import { lookUp, NotModelledError } from './errors.ts';
import type { Metrics } from './metrics.ts';

export type AlarmState = 'OK' | 'ALARM' | 'INSUFFICIENT_DATA';

export interface AlarmProperties {
  readonly Namespace: string;
  readonly MetricName: string;
  readonly Dimensions?: readonly { readonly Name: string; readonly Value: string }[];
  readonly Statistic: string;
  readonly Period: number;
  readonly EvaluationPeriods: number;
  readonly DatapointsToAlarm?: number;
  readonly ComparisonOperator: string;
  readonly Threshold: number;
  readonly TreatMissingData?: string;
}

export interface Alarm {
  readonly name: string;
  readonly metric: string;
  state(): AlarmState;
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

const STATISTICS: Readonly<Record<string, (values: readonly number[]) => number>> = {
  Sum: sum,
  Average: (values) => sum(values) / values.length,
  Maximum: (values) => Math.max(...values),
  Minimum: (values) => Math.min(...values),
  SampleCount: (values) => values.length,
};

const COMPARISONS: Readonly<Record<string, (value: number, threshold: number) => boolean>> = {
  GreaterThanThreshold: (value, threshold) => value > threshold,
  GreaterThanOrEqualToThreshold: (value, threshold) => value >= threshold,
  LessThanThreshold: (value, threshold) => value < threshold,
  LessThanOrEqualToThreshold: (value, threshold) => value <= threshold,
};

/** Whether a period without data counts as a breach, or is left out. */
const MISSING_DATA: Readonly<Record<string, boolean[]>> = {
  breaching: [true],
  notBreaching: [false],
  missing: [],
  ignore: [],
};

/** The metrics of AWS's own that the services publish. An alarm on another one could never fire. */
const PUBLISHED: Readonly<Record<string, readonly string[]>> = {
  'AWS/Events': ['FailedInvocations'],
  'AWS/Lambda': ['Errors', 'Invocations'],
  'AWS/SQS': ['ApproximateNumberOfMessagesVisible', 'ApproximateAgeOfOldestMessage', 'NumberOfMessagesSent'],
  'AWS/States': ['ExecutionsFailed', 'ExecutionsTimedOut', 'ExecutionsSucceeded'],
};

/** It is judged when asked, on periods that end at that moment. */
export function createAlarm(name: string, properties: AlarmProperties, metrics: Metrics): Alarm {
  const { Namespace, MetricName, Dimensions = [], Period, EvaluationPeriods, Threshold } = properties;
  if (Namespace.startsWith('AWS/') && !PUBLISHED[Namespace]?.includes(MetricName)) {
    throw new NotModelledError(`the metric ${MetricName} of ${Namespace}`);
  }
  const statistic = lookUp('the statistic', STATISTICS, properties.Statistic);
  const breaches = lookUp('the comparison', COMPARISONS, properties.ComparisonOperator);
  const whenMissing = lookUp('TreatMissingData', MISSING_DATA, properties.TreatMissingData ?? 'missing');
  const dimensions = Object.fromEntries(Dimensions.map(({ Name, Value }) => [Name, Value]));
  const series = metrics.watch(Namespace, MetricName, dimensions);

  function judge(periodsAgo: number): boolean[] {
    // An alarm that ignores missing data stays as its last datapoint left it.
    const endMs = properties.TreatMissingData === 'ignore' ? (series.at(-1)?.atMs ?? 0) : Date.now();
    const values = series
      .filter(({ atMs }) => Math.floor((endMs - atMs) / (Period * 1000)) === periodsAgo)
      .map(({ value }) => value);
    return values.length === 0 ? whenMissing : [breaches(statistic(values), Threshold)];
  }

  function state(): AlarmState {
    const periods = Array.from({ length: EvaluationPeriods }, (_, periodsAgo) => judge(periodsAgo)).flat();
    if (periods.length === 0) return 'INSUFFICIENT_DATA';
    return periods.filter(Boolean).length >= (properties.DatapointsToAlarm ?? EvaluationPeriods) ? 'ALARM' : 'OK';
  }

  return { name, metric: MetricName, state };
}
