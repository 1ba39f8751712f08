import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { planFiles } from '../../cli/commands/plan.ts';
import { type SimulationReport, simulateFiles } from '../../cli/commands/simulate.ts';
import type { Report } from '../../cli/report/report.ts';
import { daemonSet, deployment, nodeClass, nodePool } from '../support/manifests.ts';

const OPTIONS = { output: 'json', seed: 1 } as const;
const SHOP = 'examples/shop';
const CASES = readdirSync('test/fixtures/cases')
  .map((name) => `test/fixtures/cases/${name}`)
  .filter((file) => !readFileSync(file, 'utf8').includes('\nkind: Node\n'));

function outcome({ launch, unplaced, costPerHour }: Report): object {
  return {
    types: launch.map(({ instanceType }) => instanceType).sort(),
    placed: launch.flatMap(({ pods }) => pods).length,
    unplaced: unplaced.map(({ workload, pods, state, code }) => [workload, pods.length, state, code]),
    costPerHour,
  };
}

function withTimeline(text: string): Promise<SimulationReport> {
  const folder = mkdtempSync(join(tmpdir(), 'joinery-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'timeline.yaml'), text);
  return simulateFiles([SHOP], { ...OPTIONS, timeline: join(folder, 'timeline.yaml') });
}

test.each([...CASES, SHOP])('the running system ends where the plan said for %s', async (file) => {
  const { report: planned } = await planFiles([file], OPTIONS);
  const simulated = await simulateFiles([file], OPTIONS);

  expect(simulated.failures).toEqual([]);
  expect(outcome(simulated)).toEqual(outcome(planned));
  expect(simulated.stats.launches).toBe(planned.launch.length);
});

test('the example quarantines its poison workload alone, and explains it', async () => {
  const { unplaced, launch } = await simulateFiles([SHOP], OPTIONS);

  expect(launch.flatMap(({ pods }) => pods)).toHaveLength(81);
  expect(unplaced).toEqual([
    expect.objectContaining({
      workload: 'Deployment/shop/recommender',
      message: expect.stringContaining('example.com/tier'),
    }),
  ]);
});

test('a seed replays exactly', async () => {
  const run = async (): Promise<object> => ({ ...(await simulateFiles([SHOP], { ...OPTIONS, seed: 7 })), stats: {} });
  expect(await run()).toEqual(await run());
});

test('the example timeline scales up through its faults', async () => {
  const report = await simulateFiles([SHOP], { ...OPTIONS, timeline: 'examples/rush-hour.yaml' });
  const pods = report.launch.flatMap((node) => node.pods);

  expect(report.failures).toEqual([]);
  expect(pods.filter((pod) => pod.startsWith('shop/storefront-'))).toHaveLength(90);
  expect(report.unplaced).toEqual([]);
});

test('a timeline can have EC2 take an instance', async () => {
  const { failures, timeline } = await withTimeline('- {at: 3m, interrupt: scheduled-change}');

  expect(failures).toEqual([]);
  expect(JSON.stringify(timeline)).toContain('retire 1 node (Interrupted)');
});

test.each([
  ['- {at: soon, delete: Deployment/shop/cache}', 'at', 'must be a duration'],
  ['- {at: 1m, scale: Deployment/shop/nobody, replicas: 2}', 'scale', 'is not in the manifests'],
  ['- {at: 1m, scale: NodePool/general, replicas: 2}', 'scale', 'has no replicas'],
  ['- {at: 1m, for: 1m, fault: earthquake}', 'fault', 'is not one of'],
  ['- {at: 900h, for: 1m, fault: outage}', 'at', 'at most 168h'],
  ['- {at: 1m, interrupt: meteor}', 'interrupt', 'is not one of'],
  ['- {at: 1m}', '', 'needs one of'],
])('the timeline %s is refused', async (text, field, message) => {
  await expect(withTimeline(text)).rejects.toMatchObject({
    file: expect.stringContaining('timeline.yaml'),
    object: 'step 1',
    field,
    message: expect.stringContaining(message),
  });
});

test('a DaemonSet that no type can hold is named, and stops nothing', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'joinery-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const items = [nodeClass(), nodePool(), daemonSet('glutton', '500'), deployment('web', 1, '1')];
  writeFileSync(join(folder, 'all.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  const { report } = await planFiles([folder], OPTIONS);

  expect(report.launch).toHaveLength(1);
  expect(report.warnings.map(({ message }) => message)).toEqual([expect.stringContaining('glutton')]);
});
