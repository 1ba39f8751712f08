import fc from 'fast-check';
import type { FactChange } from '../../shared/model/facts.ts';

const pod = fc.record(
  {
    uid: fc.constantFrom('u1', 'u2'),
    shape: fc.constant('shape'),
    workload: fc.constant('Deployment/default/web'),
    owner: fc.constantFrom('ReplicaSet/default/a', 'ReplicaSet/default/b'),
    nodeName: fc.constantFrom('node-1', 'node-2'),
    deleting: fc.constant(true),
  },
  { requiredKeys: ['uid', 'shape', 'workload'], noNullPrototype: true },
);

/** Few keys, so that changes often overwrite each other. */
export const podChanges: fc.Arbitrary<Extract<FactChange, { kind: 'pod' }>[]> = fc.array(
  fc.record({ kind: fc.constant('pod' as const), key: fc.constantFrom('a', 'b', 'c', 'd'), value: fc.option(pod) }),
  { maxLength: 6 },
);
