import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { RESOURCES } from '../../agent/kube/resources.ts';
import { isReady, type Node } from '../../local/cluster/objects.ts';
import { GATE_TAINT } from '../../shared/model/names.ts';
import { eventually } from '../support/eventually.ts';
import { deployment, nodeClass, nodePool, podSpec } from '../support/rig-objects.ts';
import { CNI_TAINT, inPool, isDaemonPod, RealSystem, type RunningAgent } from '../support/rig-system.ts';
import { daemonSets, services } from '../support/rig-workload.ts';

const PODS = 60;

let system: RealSystem;

beforeAll(async () => {
  system = await RealSystem.start();
  await system.rig.apply([nodeClass()]);
});
afterAll(() => system?.stop());

function agent(identity: string): RunningAgent {
  const started = system.startAgent(identity);
  onTestFinished(() => started.stop());
  return started;
}

const workloadOf = (pool: string) =>
  system.pods().filter((pod) => pod.metadata.name.startsWith(`${pool}-`) && !isDaemonPod(pod));

/** The pool's startup taint will hold its nodes in the middle of the gate. */
async function demand(pool: string): Promise<void> {
  await system.rig.apply([...daemonSets(pool, inPool(pool)), ...services(pool, PODS, inPool(pool))]);
  await eventually(() => expect(workloadOf(pool).filter(({ status }) => status?.conditions)).toHaveLength(PODS));
  await system.rig.apply([nodePool(pool, { startupTaints: [CNI_TAINT] })]);
}

/** Returns the check to make at the end: no pod lost, no node stranded or empty, and nothing more launched. */
async function midGate(pool: string): Promise<() => Promise<void>> {
  await system.heldAtGate(pool);
  const uids = (): string[] =>
    workloadOf(pool)
      .map(({ metadata }) => metadata.uid)
      .sort();
  const before = { uids: uids(), instances: system.instances(pool).length };
  return async () => {
    await eventually(() => expect(workloadOf(pool).filter(isReady)).toHaveLength(PODS), 120_000);
    await system.atRest(pool);
    expect({ uids: uids(), instances: system.instances(pool).length }).toEqual(before);
    expect(new Set(workloadOf(pool).map(({ spec }) => spec.nodeName)).size).toBe(before.instances);
  };
}

test('an agent that is killed while it binds leaves its successor all that it needs', async () => {
  await demand('killed');
  const first = agent('first');
  const finished = await midGate('killed');
  const killed = first.killAfterBinds(5);
  await system.liftStartupTaints('killed');
  await killed;
  await sleep(2000);
  expect(workloadOf('killed').filter(({ spec }) => spec.nodeName).length).toBeLessThan(PODS);
  agent('second');
  await finished();
});

test('the gate goes on after the API server restarts', async () => {
  await demand('restarted');
  agent('only');
  const finished = await midGate('restarted');
  await system.liftStartupTaints('restarted');
  await system.rig.restartApiServer();
  await finished();
});

test('of two agents one leads, and the other takes over', async () => {
  await demand('paired');
  const pair = [agent('left'), agent('right')];
  const finished = await midGate('paired');
  const leaders = pair.filter((one) => one.status().leading);
  expect(leaders).toHaveLength(1);
  await Promise.all([system.liftStartupTaints('paired'), leaders[0]?.stop()]);
  await finished();
});

test('the gate finishes while the control plane is unreachable, also across a restart of the agent', async () => {
  await demand('alone');
  const first = agent('first');
  const finished = await midGate('alone');
  system.aws.faults.outage = true;
  onTestFinished(() => {
    system.aws.faults.outage = false;
  });
  await first.stop();
  const second = agent('second');
  await system.liftStartupTaints('alone');
  await finished();

  system.aws.faults.outage = false;
  await eventually(() => expect(second.status().cluster).toMatchObject({ unacknowledgedBatches: 0 }), 120_000);
  await finished();
});

test("an operator's cordon outlasts the gate", async () => {
  const { rig, aws } = system;
  let isHeldBack = true;
  // The order to open the node is lost until the operator has been there.
  aws.faults.lose = (channel) => channel === 'commands' && isHeldBack && system.instances('fenced').length > 0;
  agent('only');
  await rig.apply([nodePool('fenced'), deployment('moved', 1, podSpec({ cpu: '1' }, inPool('fenced')))]);
  await eventually(() => expect(system.nodes('fenced')).toHaveLength(1));
  const name = system.nodes('fenced')[0]?.metadata.name ?? '';
  await rig.kubectl('cordon', name);
  // It stays empty, so consolidation would remove it.
  await rig.kubectl('annotate', 'node', name, 'karpenter.sh/do-not-disrupt=true');
  isHeldBack = false;

  await system.running('moved', 1, 240_000);
  expect(system.pods('moved')[0]?.spec.nodeName).not.toBe(name);
  const { spec } = await rig.kube.get<Node>({ resource: RESOURCES.nodes, name });
  expect(spec?.unschedulable).toBe(true);
  expect(spec?.taints).not.toContainEqual(GATE_TAINT);
});
