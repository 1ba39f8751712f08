import { expect, test } from 'vitest';
import { measurePublisher } from '../../../functions/schedule/measures.ts';
import type { Measures } from '../../../shared/ledger/measures.ts';
import { controlPlane } from '../../support/control-plane.ts';

test('a blocked repair raises its alarm only if it lasts, and the alarm ends with it', async () => {
  const { aws, clock } = controlPlane();
  const publish = measurePublisher('local', { clientConfig: {}, writeLog: (line) => aws.world.metrics.extract(line) });
  async function stateAfter(minutes: number, BlockedRepairs: number): Promise<string | undefined> {
    for (let minute = 0; minute < minutes; minute++) {
      publish({ BlockedRepairs } satisfies Partial<Measures>);
      await clock.advance(60_000);
    }
    return aws.alarms.find(({ metric }) => metric === 'BlockedRepairs')?.state();
  }
  expect(await stateAfter(20, 0)).toBe('OK');
  expect(await stateAfter(6, 1)).toBe('OK');
  expect(await stateAfter(14, 1)).toBe('ALARM');
  expect(await stateAfter(6, 0)).toBe('OK');
});
