import { expect, onTestFinished } from 'vitest';
import { RESOURCES } from '../../agent/kube/resources.ts';
import type { Pod } from '../../local/cluster/objects.ts';
import { startWorld, type World, type WorldOptions } from '../../local/simulation/world.ts';
import { builtInCatalog } from '../../shared/catalog/built-in.ts';
import type { EventOf, LedgerEvent } from '../../shared/ledger/events.ts';
import { daemonSet, nodeClass, nodePool } from './manifests.ts';

export const BASICS = [nodeClass(), nodePool(), daemonSet('logs', '200m')];

/** A world that ends with the test, and fails it if a promise was broken. */
export async function simulate(options: Partial<WorldOptions> & Pick<WorldOptions, 'objects'>): Promise<World> {
  const world = await startWorld({ seed: 1, catalog: builtInCatalog(), ...options });
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => {
    const broken = stopped ? [] : world.brokenPromises();
    stopped ??= world.stop().then(() => expect(broken).toEqual([]));
    return stopped;
  };
  onTestFinished(stop);
  return { ...world, stop };
}

export function running({ cluster }: World, app: string): number {
  const own = cluster.objects<Pod>(RESOURCES.pods).filter(({ metadata }) => metadata.labels?.app === app);
  return own.filter(({ metadata, status }) => status?.phase === 'Running' && !metadata.deletionTimestamp).length;
}

/** Running, or starting on a node. A node's drain ends when its pods have gone, not when their successors run. */
export function placed({ cluster }: World, app: string): number {
  const own = cluster.objects<Pod>(RESOURCES.pods).filter(({ metadata }) => metadata.labels?.app === app);
  return own.filter(({ metadata, spec }) => spec.nodeName && !metadata.deletionTimestamp).length;
}

/** The lowest that a count gets, looking four times a second while anything is being moved. */
export async function lowestDuring(world: World, ms: number, count: () => number): Promise<number> {
  let lowest = count();
  for (const endMs = Date.now() + ms; Date.now() < endMs; lowest = Math.min(lowest, count())) {
    await world.advance(world.log.ledger.moves.isEmpty() ? 2000 : 250);
  }
  return lowest;
}

/** The types of the running instances. */
export function fleet({ aws }: World): string[] {
  return aws
    .instances()
    .flatMap(({ state, instanceType }) => (state === 'running' ? [instanceType] : []))
    .sort();
}

export function logged<Type extends LedgerEvent['type']>({ log }: World, type: Type): EventOf<Type>[] {
  return log.records.flatMap(({ events }) => events.filter((event): event is EventOf<Type> => event.type === type));
}

export function deadLetters({ aws }: World): { workload: string; code: string; message: string; pods: string[] }[] {
  return aws.deadLetters().map((body) => JSON.parse(body));
}

export function liveInstances(world: World): number {
  return fleet(world).length;
}
