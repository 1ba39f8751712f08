import { expect, test } from 'vitest';
import { mayOpenAtMs } from '../../../agent/gate/passage.ts';

test.each([
  ['a second after its own last bind', 5000, 0, 6000],
  ['a second after binds on other nodes have ended', 5000, 12_000, 13_000],
  ['after half a minute even if those go on', 5000, 90_000, 36_000],
])('a node opens %s', (_, here, anywhere, atMs) => {
  expect(mayOpenAtMs(here, anywhere)).toBe(atMs);
});
