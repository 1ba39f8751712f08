import { expect, test } from 'vitest';
import { measurePublisher } from '../../../functions/schedule/measures.ts';
import type { StepResult } from '../../../functions/schedule/step.ts';
import { controlPlane } from '../../support/control-plane.ts';

test.each<[keyof StepResult['measures'], number, number]>([
  ['BlockedRepairs', 6, 14],
  ['FailedDecisions', 2, 5],
])('%s raises its alarm only if it lasts, and the alarm ends with it', async (name, brief, longer) => {
  const { aws, clock } = controlPlane();
  const publish = measurePublisher('local', { clientConfig: {}, writeLog: (line) => aws.world.metrics.extract(line) });
  async function stateAfter(minutes: number, value: number): Promise<string | undefined> {
    for (let minute = 0; minute < minutes; minute++) {
      await clock.advance(60_000);
      publish({ [name]: value });
    }
    return aws.alarms.find(({ metric }) => metric === name)?.state();
  }
  expect(await stateAfter(20, 0)).toBe('OK');
  expect(await stateAfter(brief, 1)).toBe('OK');
  expect(await stateAfter(longer, 1)).toBe('ALARM');
  expect(await stateAfter(6, 0)).toBe('OK');
});
