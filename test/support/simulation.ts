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
  onTestFinished(async () => {
    const broken = world.brokenPromises();
    await world.stop();
    expect(broken).toEqual([]);
  });
  return world;
}

export function running({ cluster }: World, app: string): number {
  const pods = cluster.objects<Pod>(RESOURCES.pods);
  return pods.filter(({ metadata, status }) => metadata.labels?.app === app && status?.phase === 'Running').length;
}

export function logged<Type extends LedgerEvent['type']>({ log }: World, type: Type): EventOf<Type>[] {
  return log.records.flatMap(({ events }) => events.filter((event): event is EventOf<Type> => event.type === type));
}

export function deadLetters({ aws }: World): { workload: string; code: string; message: string; pods: string[] }[] {
  return aws.deadLetters().map((body) => JSON.parse(body));
}

export function liveInstances({ aws }: World): number {
  return aws.instances().filter(({ state }) => state === 'running').length;
}
