import * as z from 'zod';
import type { FactChange } from '../model/facts.ts';
import type { Labels } from '../model/labels.ts';
import { Metadata } from './metadata.ts';
import { reader } from './reader.ts';

export function namespaceFact(name: string, labels?: Labels): FactChange {
  return { kind: 'namespace', key: name, value: { labels: { ...labels, 'kubernetes.io/metadata.name': name } } };
}

export const namespaceReader = reader({
  scope: 'cluster',
  schema: z.object({ metadata: Metadata }),
  read: ({ metadata }) => [namespaceFact(metadata.name, metadata.labels)],
});
