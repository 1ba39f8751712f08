import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { planFiles } from '../../cli/commands/plan.ts';
import { mergePatch } from '../../local/cluster/merge-patch.ts';
import { isReady, objectKey } from '../../local/cluster/objects.ts';
import { builtInCatalog } from '../../shared/catalog/built-in.ts';
import { eventually } from '../support/eventually.ts';
import { nodeClass, nodePool } from '../support/rig-objects.ts';
import { isDaemonPod, RealSystem } from '../support/rig-system.ts';
import { daemonSets, services } from '../support/rig-workload.ts';

const SCENARIOS = process.env.JOINERY_E2E_SCENARIOS?.split(delimiter);
const LIMIT_MS = 300_000;

function generated(pods: number, poolSpec: object = {}): string {
  const folder = mkdtempSync(join(tmpdir(), 'joinery-scale-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const pool = mergePatch(nodePool('default'), { spec: poolSpec });
  const items = [pool, nodeClass(), ...daemonSets('all'), ...services('app', pods)];
  writeFileSync(join(folder, 'scenario.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  return join(folder, 'scenario.json');
}

/** Every pod is pending before the agent starts, so that it has the same problem as `joinery plan`. */
async function scaleUp(file: string, binding: boolean): Promise<{ planned: number; paid: number; system: RealSystem }> {
  const { report } = await planFiles([file], { output: 'json' });
  expect(report.unplaced).toEqual([]);
  const wanted = report.launch.flatMap(({ pods }) => pods).length;
  const system = await RealSystem.start({ binding, bootMs: [2000, 12_000] });
  onTestFinished(() => system.stop());
  const workload = () => system.pods().filter((pod) => !isDaemonPod(pod));
  await system.rig.kubectl('create', '--filename', file);
  await eventually(() => expect(workload().filter(({ status }) => status?.conditions).length).toBe(wanted), LIMIT_MS);

  const startedMs = Date.now();
  system.startAgent();
  await eventually(() => {
    const waiting = workload().filter((pod) => !isReady(pod));
    expect(waiting.slice(0, 5).map((pod) => [objectKey(pod), pod.status?.conditions?.[0]?.message])).toEqual([]);
  }, LIMIT_MS);
  const seconds = Math.round((Date.now() - startedMs) / 1000);
  await system.atRest();

  const prices = new Map(builtInCatalog().types.map(({ name, prices }) => [name, prices]));
  const instances = system.instances();
  const paid = instances.reduce(
    (sum, one) => sum + (prices.get(one.instanceType)?.[one.capacityType] ?? Number.NaN),
    0,
  );
  const planned = report.costPerHour.after;
  console.info(
    JSON.stringify({
      file,
      binding,
      pods: wanted,
      seconds,
      nodes: instances.length,
      plannedNodes: report.launch.length,
      paid,
      planned,
    }),
  );
  return { planned, paid, system };
}

test.each(SCENARIOS ?? ['1,000 generated pods'])(
  '%s: all run, on a fleet within 2 percent of the plan',
  async (name) => {
    const { planned, paid, system } = await scaleUp(SCENARIOS ? name : generated(1000), true);
    expect(Math.abs(paid / planned - 1)).toBeLessThanOrEqual(0.02);
    expect(system.refusals()).toEqual([]);
    expect(system.aws.deadLetters().filter((letter) => !letter.includes('/joinery/'))).toEqual([]);
  },
);

test.skipIf(SCENARIOS)(
  'without binding, or its permission, all pods run and every DaemonSet gets its room',
  async () => {
    // Nominations leave a loose fleet, and consolidating it would hide whether every launch became a node.
    const { system } = await scaleUp(generated(300, { disruption: { consolidateAfter: 'Never' } }), false);
    expect(system.refusals()).toEqual([]);
    expect(await system.events('Scheduled')).toEqual([]);
  },
);
