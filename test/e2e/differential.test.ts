import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Rig, startRig } from '../support/rig.ts';
import { plannedCase } from './differential/planned.ts';
import { Scheduler } from './differential/scheduler.ts';
import { Trial } from './differential/trial.ts';
import { WORLD } from './differential/world.ts';

const CASES = Number(process.env.DIFFERENTIAL_CASES ?? 100);
const FIRST_SEED = Number(process.env.DIFFERENTIAL_SEED ?? 1);
const BATCH_SIZE = 50;

const batches = Array.from({ length: Math.ceil(CASES / BATCH_SIZE) }, (_, index) => ({
  first: FIRST_SEED + index * BATCH_SIZE,
  last: FIRST_SEED + Math.min(CASES, (index + 1) * BATCH_SIZE) - 1,
}));

let rig: Rig;
let scheduler: Scheduler;
const totals = { placed: 0, unplaced: 0, daemons: 0 };

beforeAll(async () => {
  rig = await startRig({ controllerManager: false });
  await rig.apply(WORLD);
  scheduler = new Scheduler(rig.kube);
});

afterAll(async () => {
  try {
    await scheduler?.stop();
  } finally {
    await rig?.stop();
  }
});

test.each(batches)('kube-scheduler agrees with the plans of seeds $first to $last', async ({ first, last }) => {
  const trials = Array.from(
    { length: last - first + 1 },
    (_, index) => new Trial(plannedCase(first + index), scheduler),
  );
  const all = (step: (trial: Trial) => Promise<void>): Promise<unknown> => Promise.all(trials.map(step));
  await all((trial) => trial.setUp());
  await scheduler.catchUp();
  await all(async (trial) => {
    await trial.placeDaemons();
    await trial.placePods();
    await trial.addOffers();
  });
  await scheduler.catchUp();
  await all((trial) => trial.offerUnplaced());
  await scheduler.clear();

  for (const { counts } of trials)
    for (const key of ['placed', 'unplaced', 'daemons'] as const) totals[key] += counts[key];
  expect(
    trials.flatMap(({ planned, disagreements }) => disagreements.map((text) => `seed ${planned.seed}: ${text}`)),
  ).toEqual([]);
});

test.runIf(CASES >= BATCH_SIZE)('the cases put both placed and unplaced pods to the scheduler', () => {
  console.info(`${CASES} cases: ${JSON.stringify(totals)}`);
  expect(totals.placed).toBeGreaterThan(CASES);
  expect(totals.unplaced).toBeGreaterThan(CASES / 10);
  expect(totals.daemons).toBeGreaterThan(CASES / 10);
});
