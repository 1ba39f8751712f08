import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadManifests } from '../../../cli/manifests/load.ts';
import { sum } from '../../../shared/model/collections.ts';
import { plan } from '../../../shared/planner/plan.ts';
import type { Unplaced } from '../../../shared/planner/types.ts';
import { catalog, countOf, refusalsOnceLaunched } from './kit.ts';

interface Expectation {
  readonly launches?: number;
  readonly maxCost?: number;
  readonly zones?: number;
  readonly pools?: string[];
  readonly unplaced?: Record<string, { count: number; state?: string; names: string[] }>;
}

const FOLDER = 'test/fixtures/cases';
const cases = readdirSync(FOLDER)
  .map((name) => ({ name, text: readFileSync(`${FOLDER}/${name}`, 'utf8') }))
  .filter(({ text }) => !/^kind: Node$/m.test(text));

function expectVerdicts(unplaced: readonly Unplaced[], expected: NonNullable<Expectation['unplaced']>): void {
  const nameOf = ({ workload }: Unplaced): string => workload.slice(workload.indexOf('/') + 1);
  expect(unplaced.map(nameOf)).toEqual(Object.keys(expected));
  for (const verdict of unplaced) {
    const { count, state = verdict.state, names = [] } = expected[nameOf(verdict)] ?? {};
    expect({ count: countOf(verdict.pods), state: verdict.state }).toEqual({ count, state });
    const message = verdict.explain();
    for (const words of names) expect(message).toMatch(new RegExp(words, 'i'));
    expect(message.split('\n').length).toBeLessThan(15);
  }
}

test.each(cases)('$name meets its expectation', async ({ name, text }) => {
  const expected: Expectation = JSON.parse(text.slice('# expect:'.length, text.indexOf('\n')));
  const input = { ...(await loadManifests([`${FOLDER}/${name}`])), catalog };
  const planned = plan(input);
  const { launch } = planned;

  expect(refusalsOnceLaunched(input, planned)).toEqual([]);
  expectVerdicts(planned.unplaced, expected.unplaced ?? {});
  expect(launch).toHaveLength(expected.launches ?? launch.length);
  expect(sum(launch, (node) => node.pricePerHour)).toBeLessThanOrEqual((expected.maxCost ?? Infinity) + 1e-6);
  expect(new Set(launch.map(({ zone }) => zone)).size).toBeGreaterThanOrEqual(expected.zones ?? 0);
  for (const node of launch) expect(expected.pools ?? [node.pool]).toContain(node.pool);
});
