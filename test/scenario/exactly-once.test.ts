import { expect, test } from 'vitest';
import type { Call, Faults } from '../../local/aws/faults.ts';
import { seededRandom } from '../../local/random.ts';
import type { World } from '../../local/simulation/world.ts';
import { MINUTE_MS } from '../../shared/model/time.ts';
import { deployment } from '../support/manifests.ts';
import { BASICS, logged, running, simulate } from '../support/simulation.ts';

const ONE_TO_A_NODE = {
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'solo' } } },
      ],
    },
  },
};
/** Seven nodes are needed and enough, however the pods arrive. */
const OBJECTS = [...BASICS, deployment('solo', 7, '1', ONE_TO_A_NODE)];

function killing(caller: string, operation: string, when: 'before' | 'after'): { kill: Faults['kill']; kills: Call[] } {
  const kills: Call[] = [];
  const kill = (call: Call): typeof when | undefined => {
    if (call.caller !== caller || call.operation !== operation || kills.length >= 2) return undefined;
    kills.push(call);
    return when;
  };
  return { kill, kills };
}

function expectSevenNodesOnce(world: World): void {
  expect(running(world, 'solo')).toBe(7);
  expect(logged(world, 'LaunchRequested').flatMap(({ nodes }) => nodes)).toHaveLength(7);
  expect(world.aws.instances()).toHaveLength(7);
}

test.each([
  ['schedule', 'StartExecution', 'before'],
  ['schedule', 'StartExecution', 'after'],
  ['schedule', 'PutItem', 'after'],
  ['schedule', 'SendTaskSuccess', 'before'],
  ['launch', 'CreateFleet', 'before'],
  ['launch', 'CreateFleet', 'after'],
] as const)('F48: every message twice and out of order, and %s killed at %s (%s)', async (caller, operation, when) => {
  const { kill, kills } = killing(caller, operation, when);
  const world = await simulate({ objects: OBJECTS, faults: { repeatAndReorder: true, kill } });
  await world.advance(20 * MINUTE_MS);

  expect(kills).toHaveLength(2);
  expectSevenNodesOnce(world);
  expect(world.aws.executions().filter(({ status }) => status !== 'SUCCEEDED')).toEqual([]);
});

test.each([1, 2, 3, 4, 5])('a fifth of the events and commands lost, and random kills (seed %i)', async (seed) => {
  const random = seededRandom(seed);
  const faults: Faults = {
    repeatAndReorder: true,
    lose: (channel) => channel !== 'inbox' && random() < 0.2,
    kill: () => (random() < 0.02 ? 'after' : undefined),
  };
  const world = await simulate({ objects: OBJECTS, faults, seed });
  await world.advance(10 * MINUTE_MS);
  Object.assign(faults, { lose: undefined, kill: undefined });
  await world.advance(15 * MINUTE_MS);

  expectSevenNodesOnce(world);
});
