import { afterEach, expect, test, vi } from 'vitest';
import { runExplain } from '../../../cli/commands/explain.ts';
import { planFiles } from '../../../cli/commands/plan.ts';
import { renderReport } from '../../../cli/report/text.ts';
import { plain } from '../../../cli/terminal.ts';

const NEW_DAEMON_SET = 'test/fixtures/cases/founding-2-new-daemonset.yaml';
const POISON = 'test/fixtures/cases/founding-3-poison-deployment.yaml';
const OPTIONS = { output: 'text' } as const;

afterEach(() => vi.restoreAllMocks());

async function explained(target: string, file: string): Promise<string> {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  await runExplain(target, [file], OPTIONS);
  return write.mock.calls.map(([text]) => text).join('');
}

test('plan makes room for a new DaemonSet on every node', async () => {
  const { report } = await planFiles([NEW_DAEMON_SET], OPTIONS);
  expect(report.costPerHour.after).toBeLessThanOrEqual(1.056);
  expect(report.stats.evictions).toBeGreaterThanOrEqual(4);
  expect(report.warnings).toEqual([]);
});

test('plan shrinks a fleet beside pods that match no pool, and finds every evicted pod a node', async () => {
  const { input, report } = await planFiles([POISON], OPTIONS);
  const removed = report.remove.map(({ node }) => node);
  const evicted = input.view.pod.filter(
    (pod, key) => key.startsWith('default/') && removed.includes(pod.nodeName ?? ''),
  );
  const placed = [...report.launch.flatMap(({ pods }) => pods), ...report.place.map(({ pod }) => pod)];
  expect(placed.sort()).toEqual([...evicted.keys()].sort());
  expect(report.costPerHour.after).toBeLessThanOrEqual(0.768);
  expect(report.unplaced).toMatchObject([{ state: 'quarantined', pods: { length: 5 } }]);
  expect(renderReport(report, plain)).toMatch(/\d+ nodes removed and \d+ pods evicted, saving \$[\d.]+ a month/);
});

test('explain says that a node would go, and why', async () => {
  expect(await explained('node/node-11', POISON)).toMatch(
    /^Node\/node-11 would be removed:\n {2}1\. Moving .*\(Underutilized\)\n$/,
  );
});
