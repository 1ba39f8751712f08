import * as z from 'zod';
import type { PodShape } from '../model/pods.ts';
import { withTolerations } from './admission.ts';
import { Metadata, namespaceOf } from './metadata.ts';
import { shapeOfParsed } from './pod-shape.ts';
import { PodTemplate, type RawToleration } from './pod-spec.ts';
import { reader } from './reader.ts';
import { LabelSelector } from './selectors.ts';

function toleration(condition: string, effect: RawToleration['effect']): RawToleration {
  return { key: `node.kubernetes.io/${condition}`, operator: 'Exists', effect };
}

/** What the DaemonSet controller adds to each of its pods. */
export function daemonTolerations(hostNetwork: boolean): RawToleration[] {
  const blocking = ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'];
  return [
    ...['not-ready', 'unreachable'].map((condition) => toleration(condition, 'NoExecute')),
    ...[...blocking, ...(hostNetwork ? ['network-unavailable'] : [])].map((condition) =>
      toleration(condition, 'NoSchedule'),
    ),
  ];
}

function onlyOn(nodeName: string, shape: PodShape): PodShape {
  const terms = shape.nodeTerms.length > 0 ? shape.nodeTerms : [{ labels: [], fields: [] }];
  const pin = { key: 'metadata.name', operator: 'In' as const, values: [nodeName] };
  return { ...shape, nodeTerms: terms.map(({ labels, fields }) => ({ labels, fields: [...fields, pin] })) };
}

export const daemonSetReader = reader({
  scope: 'namespace',
  schema: z.object({
    metadata: Metadata,
    spec: z.object({ selector: LabelSelector.optional(), template: PodTemplate }),
  }),
  read({ metadata, spec: { template } }, { object, admission }) {
    if (metadata.deletionTimestamp) return [];
    const spec = withTolerations(template.spec, daemonTolerations(template.spec.hostNetwork ?? false));
    const shape = shapeOfParsed({ metadata: template.metadata, spec }, namespaceOf(metadata), admission);
    return [
      { kind: 'daemonSet', key: object, value: { template: spec.nodeName ? onlyOn(spec.nodeName, shape) : shape } },
    ];
  },
});
