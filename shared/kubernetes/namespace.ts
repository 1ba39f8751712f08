import * as z from 'zod';
import type { Pause } from '../model/disruption.ts';
import type { FactChange } from '../model/facts.ts';
import type { Labels } from '../model/labels.ts';
import { defined } from './metadata.ts';
import { PAUSE_NAMESPACE, PausableMetadata, pauseOf } from './pause.ts';
import { reader } from './reader.ts';

export function namespaceFact(name: string, labels?: Labels, pause?: Pause): FactChange {
  return {
    kind: 'namespace',
    key: name,
    value: defined({ labels: { ...labels, 'kubernetes.io/metadata.name': name }, pause }),
  };
}

export const namespaceReader = reader({
  scope: 'cluster',
  schema: z.object({ metadata: PausableMetadata }),
  read: ({ metadata }, { warn }) => [
    namespaceFact(
      metadata.name,
      metadata.labels,
      metadata.name === PAUSE_NAMESPACE ? pauseOf(metadata, warn) : undefined,
    ),
  ],
});
