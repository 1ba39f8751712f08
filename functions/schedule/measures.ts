import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { METRIC_NAMESPACE, metricDimensions } from '../../shared/protocol/wiring.ts';
import type { Runtime } from '../runtime.ts';

/** Writes a step's measures as one line in CloudWatch's embedded metric format. */
export function measurePublisher(cluster: string, { writeLog }: Runtime): (measures: Record<string, number>) => void {
  const { service, ...defaultDimensions } = metricDimensions(cluster);
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE, serviceName: service, defaultDimensions });
  return (measures) => {
    for (const [name, value] of Object.entries(measures)) {
      metrics.addMetric(name, name.endsWith('Seconds') ? MetricUnit.Seconds : MetricUnit.Count, value);
    }
    if (writeLog) {
      writeLog(JSON.stringify(metrics.serializeMetrics()));
      metrics.clearMetrics();
    } else {
      metrics.publishStoredMetrics();
    }
  };
}
