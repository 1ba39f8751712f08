import fc from 'fast-check';
import { expect } from 'vitest';
import type { Bin, Item, Packing, PackingProblem, Pattern } from '../../../shared/planner/packing/problem.ts';

/** A problem in which every item is allowed on every bin, unless it says otherwise. */
export function problemOf(
  bins: readonly (Pick<Bin, 'price' | 'room'> & Partial<Bin>)[],
  items: readonly (Pick<Item, 'needs' | 'count'> & Partial<Item>)[],
  rest: Partial<PackingProblem> = {},
): PackingProblem {
  const allowed = new Uint8Array(bins.length).fill(1);
  return {
    bins: bins.map((bin) => ({ spends: [], vcpus: 16, ...bin })),
    items: items.map((item) => ({ allowed, priority: 0, ...item })),
    caps: [],
    conflicts: [],
    budgets: [],
    ...rest,
  };
}

interface Size {
  readonly items: number;
  readonly count: number;
  readonly budgets: number;
}

export function anyProblem(most: Size): fc.Arbitrary<PackingProblem> {
  const list = <T>(each: fc.Arbitrary<T>, length: number): fc.Arbitrary<T[]> =>
    fc.array(each, { minLength: length, maxLength: length });
  return fc
    .tuple(fc.integer({ min: 1, max: 8 }), fc.integer({ min: 1, max: most.items }), fc.nat(most.budgets))
    .chain(([bins, items, budgets]) => {
      const someItems = fc.subarray([...Array(items).keys()]);
      const mask = list(fc.constantFrom(1, 1, 1, 0), bins).map((bits) => Uint8Array.from(bits));
      return list(mask, 3).chain((masks) =>
        fc.record({
          bins: list(
            fc.record({
              price: fc.nat(400).map((cents) => cents / 100),
              room: list(fc.integer({ min: -2, max: 60 }), 3),
              spends: list(fc.nat(8), budgets),
              vcpus: fc.constantFrom(1, 16, 192),
            }),
            bins,
          ),
          items: list(
            fc.record({
              needs: list(fc.constantFrom(0, 1, 2, 3, 5, 8, 20), 3),
              count: fc.nat(most.count),
              allowed: fc.constantFrom(...masks),
              priority: fc.constantFrom(0, 0, -5, 1e9),
            }),
            items,
          ),
          caps: fc.array(fc.record({ items: someItems, most: fc.constantFrom(1, 1, 2, 5, 0) }), { maxLength: 2 }),
          conflicts: fc.array(
            fc
              .tuple(someItems, someItems)
              .map(([these, those]) => ({ these, those: those.filter((item) => !these.includes(item)) })),
            { maxLength: 2 },
          ),
          budgets: list(fc.oneof(fc.integer({ min: -1, max: 40 }), fc.constant(Infinity)), budgets),
        }),
      );
    });
}

export function binHolds(problem: PackingProblem, bin: number, contents: Pattern['contents']): boolean {
  const podsOf = (items: readonly number[]): number =>
    sum(contents.map(({ item, count }) => (items.includes(item) ? count : 0)));
  const used = (dim: number): number =>
    sum(contents.map(({ item, count }) => nth(nth(problem.items, item).needs, dim) * count));
  return (
    contents.every(({ item }) => nth(problem.items, item).allowed[bin] !== 0) &&
    nth(problem.bins, bin).room.every((room, dim) => used(dim) <= Math.max(0, room)) &&
    problem.caps.every(({ items, most }) => podsOf(items) <= most) &&
    problem.conflicts.every(({ these, those }) => podsOf(these) === 0 || podsOf(those) === 0)
  );
}

export function sum(amounts: readonly number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}

export function priceOf({ bins }: PackingProblem, { patterns }: Packing): number {
  return sum(patterns.map(({ bin, copies }) => nth(bins, bin).price * copies));
}

export function unspentBy({ bins, budgets }: PackingProblem, { patterns }: Packing): number[] {
  return budgets.map(
    (budget, at) =>
      Math.max(0, budget) - sum(patterns.map(({ bin, copies }) => nth(nth(bins, bin).spends, at) * copies)),
  );
}

export function expectValid(problem: PackingProblem, packing: Packing): void {
  const accounted = [...packing.leftover];
  for (const { copies, contents } of packing.patterns) {
    for (const { item, count } of contents) accounted[item] = nth(accounted, item) + count * copies;
  }
  const isSound = ({ bin, copies, contents }: Pattern): boolean =>
    contents.length > 0 &&
    [copies, ...contents.map(({ count }) => count)].every((count) => Number.isInteger(count) && count > 0) &&
    binHolds(problem, bin, contents);
  expect(packing.patterns.filter((pattern) => !isSound(pattern))).toEqual([]);
  expect(accounted).toEqual(problem.items.map((item) => item.count));
  expect([...packing.leftover, ...unspentBy(problem, packing)].filter((amount) => amount < 0)).toEqual([]);
}

export function nth<T>(list: readonly T[], index: number): T {
  if (!(index in list)) throw new RangeError(`no entry ${index} among ${list.length}`);
  return list[index] as T;
}
