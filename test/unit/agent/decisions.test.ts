import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasOnlyKnownReasons } from '../../../agent/gate/route.ts';
import { mergeDiff } from '../../../agent/report/merge-diff.ts';
import { readSettings } from '../../../agent/settings.ts';
import { MAX_FACT_BYTES, packChanges } from '../../../agent/sync/packing.ts';
import { mergePatch } from '../../../local/cluster/merge-patch.ts';
import type { FactChange } from '../../../shared/model/facts.ts';
import { Batch, MAX_PACKED_LENGTH, unpackChanges } from '../../../shared/protocol/batch.ts';

const PREEMPTION = 'preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.';

test.each([
  ['no nodes available to schedule pods', true],
  [`0/3 nodes are available: 1 Insufficient nvidia.com/gpu, 2 Too many pods. ${PREEMPTION}`, true],
  [`0/3 nodes are available: 3 node(s) had untolerated taint(s). no new claims to deallocate, ${PREEMPTION}`, true],
  ['0/1 nodes are available: 1 node(s) had untolerated taint {joinery.dev/gated: }.', true],
  ["0/2 nodes are available: 2 node(s) didn't match pod topology spread constraints (missing required label).", true],
  [`0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had no available disk. ${PREEMPTION}`, false],
  [`0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims. ${PREEMPTION}`, false],
  ['0/3 nodes are available: 3 Insufficient cpu. Waiting for the rest of the gang.', false],
  ['queue over quota', false],
  ['', false],
])('the scheduler says "%s": only known reasons: %s', (message, known) => {
  expect(hasOnlyKnownReasons(message)).toBe(known);
});

const noise = (key: string, bytes: number): FactChange => ({
  kind: 'unreadable',
  key,
  value: { problem: randomBytes(bytes).toString('base64').slice(0, bytes) },
});

test('changes of any sizes are packed whole and in order, each part within the limit', () => {
  const property = fc.property(fc.array(fc.nat(40_000), { maxLength: 30 }), (sizes) => {
    const changes = sizes.map((bytes, index) => noise(`${index}`, bytes));
    const parts = packChanges(changes);
    expect(parts.flatMap(unpackChanges)).toEqual(changes);
    expect(Math.max(...parts.map(({ length }) => length))).toBeLessThanOrEqual(MAX_PACKED_LENGTH);
  });
  fc.assert(property, { seed: 1, numRuns: 15 });
});

test('the largest fact allowed still makes a valid batch', () => {
  const [changes] = packChanges([noise('largest', MAX_FACT_BYTES)]);
  expect(Batch.shape.changes.safeParse(changes).success).toBe(true);
});

test('a shape is removed after its pods, and a node changes after them', () => {
  const kinds = ['shape', 'node', 'pod', 'owner'] as const;
  const parts = packChanges(kinds.map((kind) => ({ kind, key: 'x', value: null })));
  expect(parts.flatMap(unpackChanges).map(({ kind }) => kind)).toEqual(['owner', 'pod', 'node', 'shape']);
});

test('a merge diff turns one object into the other, and is nothing when they agree', () => {
  const key = fc.constantFrom('a', 'b', 'c');
  const leaf = fc.oneof(fc.nat(2), fc.array(fc.nat(2), { maxLength: 2 }));
  const plain = { noNullPrototype: true };
  const object = fc.dictionary(key, fc.oneof(leaf, fc.dictionary(key, leaf, plain)), plain);
  const property = fc.property(object, object, (current, wanted) => {
    expect(mergePatch(current, mergeDiff(current, wanted) ?? {})).toEqual(wanted);
    expect(mergeDiff(wanted, structuredClone(wanted))).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});

test('bad settings are all named', () => {
  const env = { JOINERY_CLUSTER: 'a', JOINERY_COMMAND_QUEUE_URL: 'queue', JOINERY_BINDING: 'yes' };
  expect(() => readSettings(env)).toThrow(
    /BUS_NAME: must be set; JOINERY_COMMAND_QUEUE_URL: must be a URL;.*JOINERY_BINDING/,
  );
});
