import { daemonRequests } from '../cluster/daemons.ts';
import { lowest, sum } from '../collections.ts';
import { driverOf } from '../rules/volumes.ts';
import type { Group } from '../stages/demand.ts';
import type { Market, Offer } from '../supply/market.ts';
import type { PoolModel } from '../supply/pool-model.ts';
import { poolSource } from '../supply/pool-problems.ts';
import { templateField } from '../supply/pool-requirements.ts';
import { amountOf, counted, type Fact, podSpecSource, sourceAt } from './fact.ts';
import { type Details, type Finding, PROGRESS } from './finding.ts';
import { changePod, type Fix } from './fixes.ts';
import { widerTypes } from './labels.ts';

interface Gap {
  readonly resource: string;
  readonly need: number;
  readonly room: number;
}

const STORAGE = 'ephemeral-storage';
const MI = 2 ** 20;

function gapsOn(offer: Offer, group: Group, market: Market): Gap[] {
  const needs = market.needsOf(group);
  return market.dimensions
    .map((resource, dimension) => ({ resource, need: needs[dimension] ?? 0, room: offer.room[dimension] ?? 0 }))
    .filter(({ need, room }) => need > room);
}

function missBy({ room, holdsDaemons }: Offer, needs: readonly number[]): number {
  return needs.reduce(
    (miss, need, dimension) => miss + (need > 0 ? Math.max(0, 1 - (room[dimension] ?? 0) / need) : 0),
    holdsDaemons ? 0 : 1,
  );
}

function volumeFacts({ resource, need, room }: Gap, { model }: Offer, group: Group, pool: PoolModel): Fact[] {
  const shared = model.type.ebsSlotsShared ? ', after its own disks and network interfaces' : '';
  return [
    {
      text: `the pod mounts ${counted(need, `${driverOf(resource)} volume`)}`,
      source: podSpecSource(group.workload, 'volumes'),
    },
    {
      text: `the nearest in pool ${pool.name}, ${model.type.name}, can attach ${room}${shared}`,
      source: poolSource(pool, templateField(pool.pool, 'requirements')),
    },
  ];
}

function resourceFacts({ resource, need, room }: Gap, { model }: Offer, group: Group, pool: PoolModel): Fact[] {
  const asks = {
    text: `the pod asks for ${amountOf(resource, need, Math.ceil)} ${resource}`,
    source: podSpecSource(group.workload, 'containers[].resources'),
  };
  const source =
    resource === STORAGE
      ? sourceAt(`${pool.nodeClass.kind}/${pool.pool.nodeClass}`, 'spec.blockDeviceMappings')
      : poolSource(pool, templateField(pool.pool, 'requirements'));
  if (!model.size.allocatable[resource]) {
    const hint = /^(nvidia|amd)\.com\/gpu$|amazon/.test(resource) ? '' : '; a NodeOverlay can declare it';
    return [asks, { text: `no type that it may use in pool ${pool.name} has ${resource}${hint}`, source }];
  }
  const taken = daemonRequests(model.daemons)[resource];
  const after = taken ? ` after ${amountOf(resource, taken, Math.ceil)} of DaemonSets` : '';
  const text = `the nearest in pool ${pool.name}, ${model.type.name}, has ${amountOf(resource, room)} ${resource}${after}`;
  return [asks, { text: `${text}: ${amountOf(resource, need - room, Math.ceil)} short`, source }];
}

function smallerPod(gaps: readonly Gap[], group: Group): Fix[] {
  if (gaps.some(({ resource, room }) => room === 0 || resource === 'pods' || driverOf(resource))) return [];
  const lowered = gaps.map(
    ({ resource, room }) => [resource, room > MI && resource !== 'cpu' ? Math.floor(room / MI) * MI : room] as const,
  );
  const text = `request at most ${lowered.map(([resource, amount]) => `${amountOf(resource, amount)} ${resource}`).join(' and ')}`;
  return [changePod(text, group, { requests: { ...group.shape.requests, ...Object.fromEntries(lowered) } })];
}

function largerDisk({ resource, need, room }: Gap, { pool, nodeClass }: PoolModel): Fix[] {
  const last = nodeClass.disks.at(-1);
  if (resource !== STORAGE || (!last && !nodeClass.amiFamily.startsWith('AL'))) return [];
  // A tenth of the disk is kept back for eviction.
  const gibibytes = Math.ceil(((last?.sizeBytes ?? 20 * 1024 * MI) + (need - room) / 0.9) / (1024 * MI));
  const disks = [
    ...nodeClass.disks.slice(0, -1),
    { deviceName: '/dev/xvda', ...last, sizeBytes: gibibytes * 1024 * MI },
  ];
  return [
    {
      text: `give class ${pool.nodeClass} a ${gibibytes}Gi disk`,
      apply: (input) => ({
        ...input,
        view: { ...input.view, nodeClass: input.view.nodeClass.set(pool.nodeClass, { ...nodeClass, disks }) },
      }),
    },
  ];
}

function missDetails(gaps: readonly Gap[], offer: Offer, group: Group, pool: PoolModel): Details {
  const [worst] = gaps;
  if (!worst) {
    const text = `the DaemonSets alone need more than ${offer.model.type.name} of pool ${pool.name} has`;
    return { facts: [{ text }], fixes: widerTypes(pool) };
  }
  const facts = (driverOf(worst.resource) ? volumeFacts : resourceFacts)(worst, offer, group, pool);
  return { facts, fixes: [...largerDisk(worst, pool), ...smallerPod(gaps, group), ...widerTypes(pool)] };
}

/** For a pool whose admitted offers are all too small: the one that misses by least, and by what. */
export function sizeFinding(
  group: Group,
  market: Market,
  pool: PoolModel,
  offers: readonly [Offer, ...Offer[]],
): Finding {
  const needs = market.needsOf(group);
  const nearest = lowest(offers, (offer) => missBy(offer, needs)) ?? offers[0];
  const gaps = gapsOn(nearest, group, market).sort((a, b) => a.room / a.need - b.room / b.need);
  return {
    code: gaps[0] && driverOf(gaps[0].resource) ? 'volume-limit' : 'resources',
    progress: PROGRESS.size + 1 / (2 + sum(gaps, ({ need, room }) => 1 - room / need)),
    clears: false,
    details: () => missDetails(gaps, nearest, group, pool),
  };
}
