import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatQuantity, parseQuantity } from '../../../shared/model/quantity.ts';

test.each([
  ['cpu', '100m', 100],
  ['cpu', 0.1, 100],
  ['cpu', '1.1', 1100],
  ['cpu', '.5', 500],
  ['cpu', '100k', 100_000_000],
  ['cpu', '1u', 1],
  ['cpu', 1e-7, 1],
  ['memory', '1.5Gi', 1_610_612_736],
  ['memory', '0.1Gi', 107_374_183],
  ['memory', '129e6', 129_000_000],
  ['memory', '1E', 1e18],
  ['memory', '400m', 1],
  ['memory', '9e99', 2 ** 63],
  ['nvidia.com/gpu', 2, 2],
])('%s %s is %d', (resource, text, amount) => {
  expect(parseQuantity(resource, text)).toBe(amount);
});

test.each(['', '.', 'Gi', '1GB', '1gi', '1K', '1 Gi', '1,5', '-1', '1e', '0x10', '1e99999', Number.NaN])(
  'refuses %j',
  (text) => {
    expect(() => parseQuantity('memory', text)).toThrow(RangeError);
  },
);

test('formats amounts as people write them', () => {
  expect([1930, 2000].map((amount) => formatQuantity('cpu', amount))).toEqual(['1930m', '2']);
  expect([0, 6903 * 2 ** 20, 5e9].map((amount) => formatQuantity('memory', amount))).toEqual(['0', '6903Mi', '5G']);
  expect(formatQuantity('pods', 1000)).toBe('1000');
});

test('a formatted amount parses back exactly', () => {
  const amounts = fc.tuple(fc.nat(), fc.constantFrom(1, 1000, 1024, 2 ** 20)).map(([count, unit]) => count * unit);
  fc.assert(
    fc.property(fc.constantFrom('cpu', 'memory', 'pods'), amounts, (resource, amount) => {
      expect(parseQuantity(resource, formatQuantity(resource, amount))).toBe(amount);
    }),
    { seed: 1 },
  );
});
