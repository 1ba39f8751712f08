import { setTimeout as sleep } from 'node:timers/promises';

/** Repeats `check`, on the real clock, until it stops throwing. The limit only keeps a failing test from hanging. */
export async function eventually<Result>(check: () => Result | Promise<Result>, limitMs = 60_000): Promise<Result> {
  const deadline = Date.now() + limitMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(200);
    }
  }
}
