import { expect, test } from 'vitest';
import { parseDuration } from '../../../shared/model/duration.ts';

test.each([
  ['0s', 0],
  ['250ms', 250],
  ['1.5m', 90_000],
  ['168h0m0s', 604_800_000],
])('%s is %i ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(['', '5', 's', '-1s', '1d', '1m ', '1m30'])('%j is no duration', (text) => {
  expect(parseDuration(text)).toBeUndefined();
});
