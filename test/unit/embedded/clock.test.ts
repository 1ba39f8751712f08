import { readFile } from 'node:fs/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seededRandom } from '../../../local/random.ts';
import { START_MS, testClock } from '../../support/embedded.ts';

test('a seed gives the same numbers each time, spread over [0, 1)', () => {
  fc.assert(
    fc.property(fc.integer(), (seed) => {
      const numbers = Array.from({ length: 200 }, seededRandom(seed));
      expect(Array.from({ length: 200 }, seededRandom(seed))).toEqual(numbers);
      expect(Array.from({ length: 200 }, seededRandom(seed + 1))).not.toEqual(numbers);
      expect(new Set(numbers.map((number) => Math.floor(number * 4)))).toEqual(new Set([0, 1, 2, 3]));
    }),
    { seed: 1 },
  );
});

test('runUntil stops at the moment that its condition holds, or at its limit', async () => {
  const clock = testClock();
  let ticks = 0;
  setInterval(() => ticks++, 1000);
  expect(await clock.runUntil(() => ticks === 3, 60_000)).toBe(true);
  expect(Date.now()).toBe(START_MS + 3000);
  expect(await clock.runUntil(() => false, 2500)).toBe(false);
  expect([Date.now(), ticks]).toEqual([START_MS + 5500, 5]);
});

test('advance also runs the timers that come due at its very end', async () => {
  const clock = testClock();
  let ticks = 0;
  setInterval(() => ticks++, 1000);
  await clock.advance(3000);
  expect([Date.now(), ticks]).toEqual([START_MS + 3000, 3]);
});

test('time stands still while real work is under way', async () => {
  const clock = testClock();
  let doneAtMs = 0;
  setTimeout(async () => {
    await readFile(import.meta.filename);
    for (let turn = 0; turn < 5; turn++) await new Promise((resolve) => setImmediate(resolve));
    doneAtMs = Date.now();
  }, 1000);
  await clock.advance(5000);
  expect(doneAtMs).toBe(START_MS + 1000);
});
