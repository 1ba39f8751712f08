import { append, bump, lowest, sum } from '../model/collections.ts';
import { counted, dollars } from '../planner/explain/fact.ts';
import { type Bargain, bargainOf, contributions, offeringKey, pays } from './bargain.ts';
import { roomForMove } from './budgets.ts';
import { isEmptyNode } from './displace.ts';
import { countRetiring, membersOf, offeringOf, priceOfNode, surplusOf } from './fleet.ts';
import { blockersOf } from './guards.ts';
import { feasiblePart, firstHalf, type Scene, sceneOf, type Trial } from './scene.ts';
import type { DisruptionInput, Move } from './types.ts';
import { type Appraisal, type Appraisals, appraise } from './worth.ts';

/**
 * A move may take this many budgets' worth of nodes. A wasteful node that is left out stays open, so it would catch
 * evicted pods and pass them on in the next move.
 */
const WAVES = 10;
const MOST_PODS_IN_A_MOVE = 15_000;
/** A node whose pods changed this recently may be in the middle of more, whatever `consolidateAfter` says. */
const SETTLE_MS = 10_000;
/** While this share of a pool's waste has not settled, the rest waits for it, but no longer than this. */
const PATIENCE = { share: 0.1, ms: 60_000 };
const REFINEMENTS = 3;
const TRIED_ALONE = 8;

function isFree(input: DisruptionInput, name: string, reason: 'Empty' | 'Underutilized'): boolean {
  return blockersOf(input, name, reason).length === 0 && !sceneOf(input).receiving.has(name);
}

function mostToRemove(input: DisruptionInput, pool: string, reason: 'Empty' | 'Underutilized'): number {
  const isStatic = input.view.pool.get(pool)?.replicas !== undefined;
  return Math.max(0, Math.min(roomForMove(input, pool, reason, WAVES), isStatic ? surplusOf(input, pool) : Infinity));
}

export function* emptyMoves(input: DisruptionInput, pool: string): Generator<Move> {
  const empty = membersOf(input, pool)
    .filter(({ name }) => isEmptyNode(input.view, name) && isFree(input, name, 'Empty'))
    .map(({ name, node }) => ({ name, price: priceOfNode(input, node) }))
    .sort((a, b) => b.price - a.price)
    .slice(0, mostToRemove(input, pool, 'Empty'));
  if (empty.length === 0) return;
  const savingPerHour = sum(empty, ({ price }) => price);
  const why = `Removing ${counted(empty.length, 'empty node')} saves ${dollars(savingPerHour)}.`;
  yield { reason: 'Empty', retire: empty.map(({ name }) => name), launch: [], savingPerHour, why };
}

function wasteOf({ price, worth }: Appraisal): number {
  return price - worth;
}

/** The nodes that might pay for their evictions, likeliest first. */
function candidatesIn(input: DisruptionInput, pool: string, { byName }: Appraisals): Appraisal[] {
  const quietMs = ({ history }: Appraisal): number => input.nowMs - (history.changedAtMs ?? -Infinity);
  const wasteful = [...byName.values()].filter((each) => each.pods > 0 && wasteOf(each) > each.toll);
  const free = wasteful.filter((each) => quietMs(each) >= SETTLE_MS && isFree(input, each.name, 'Underutilized'));
  const afterMs = input.view.pool.get(pool)?.disruption.consolidateAfterMs ?? 0;
  const settling = wasteful.filter((each) => {
    const leftMs = Math.max(afterMs, SETTLE_MS) - quietMs(each);
    return leftMs > 0 && leftMs <= PATIENCE.ms && !each.history.retiring;
  });
  const waits = sum(settling, wasteOf) > PATIENCE.share * sum(free, wasteOf);
  return free
    .filter((each) => !waits || quietMs(each) >= afterMs + PATIENCE.ms)
    .sort((a, b) => wasteOf(b) / b.toll - wasteOf(a) / a.toll);
}

/** Spot and on-demand nodes go apart, since an on-demand node looks wasteful wherever spot is allowed. */
function chunksOf(candidates: readonly Appraisal[], mostNodes: number): string[][] {
  const families = new Map<string, Appraisal[]>();
  for (const each of candidates) append(families, offeringOf(each.node).capacityType, each);
  return [...families.values()].flatMap((family) => {
    const chunks: string[][] = [];
    let pods = Infinity;
    for (const each of family) {
      if (pods + each.pods > MOST_PODS_IN_A_MOVE || chunks.at(-1)?.length === mostNodes) {
        chunks.push([]);
        pods = 0;
      }
      chunks.at(-1)?.push(each.name);
      pods += each.pods;
    }
    return chunks;
  });
}

/** Tries parts of one chunk, and keeps those that pay. */
class Search {
  readonly found: Bargain[] = [];
  readonly #scene: Scene;
  readonly #appraisals: Appraisals;
  readonly #tried = new Set<string>();

  constructor(scene: Scene, appraisals: Appraisals) {
    this.#scene = scene;
    this.#appraisals = appraisals;
  }

  get best(): Bargain | undefined {
    return lowest(this.found, ({ merit }) => -merit);
  }

  run(chunk: readonly string[]): void {
    const ranked = this.#refine(chunk);
    this.#keepLikes();
    for (let part = firstHalf(ranked); part.length > 0; part = firstHalf(part)) {
      const before = this.best;
      this.#try(part);
      if (before && before === this.best) break;
    }
    if (!this.best) for (const name of ranked.slice(0, TRIED_ALONE)) this.#try([name]);
  }

  #try(nodes: readonly string[]): Trial | undefined {
    const id = nodes.toSorted().join();
    if (this.#tried.has(id)) return undefined;
    this.#tried.add(id);
    const { trial } = feasiblePart(this.#scene, nodes, { keepPreferences: true });
    const bargain = trial && bargainOf(this.#scene, this.#appraisals, trial);
    if (bargain && pays(bargain)) this.found.push(bargain);
    return trial;
  }

  /** Plans again without the nodes that added nothing. Returns the nodes of the first trial, best first. */
  #refine(chunk: readonly string[]): readonly string[] {
    let ranked: readonly string[] | undefined;
    let trial = this.#try(chunk);
    for (let round = 0; trial && round < REFINEMENTS; round++) {
      const shares = contributions(this.#scene, this.#appraisals, trial);
      ranked ??= shares.map(({ name }) => name);
      trial = this.#try(shares.filter(({ gain }) => gain > 0).map(({ name }) => name));
    }
    return ranked ?? chunk;
  }

  /** To fill a node evicts fewer pods than to replace it by a full one of its kind. */
  #keepLikes(): void {
    const { retire = [], launch = [] } = this.best ?? {};
    const wanted = new Map<string, number>();
    for (const node of launch) bump(wanted, offeringKey(node), 1);
    const leaving = retire.toReversed().filter(({ node }) => {
      const key = offeringKey(offeringOf(node));
      if (!wanted.has(key)) return true;
      bump(wanted, key, -1);
      return false;
    });
    this.#try(leaving.reverse().map(({ name }) => name));
  }
}

function moveOf({ retire, launch, saving }: Pick<Bargain, 'retire' | 'launch' | 'saving'>): Move {
  const pods = counted(
    sum(retire, (each) => each.pods),
    'pod',
  );
  const onto = launch.length > 0 ? counted(launch.length, 'new node') : 'spare room';
  return {
    reason: 'Underutilized',
    retire: retire.toSorted((a, b) => b.price - a.price).map(({ name }) => name),
    launch,
    savingPerHour: saving,
    why: `Moving ${pods} from ${counted(retire.length, 'node')} to ${onto} saves ${dollars(saving)}.`,
  };
}

/** A static pool sheds the nodes beyond its count whatever that saves, the cheapest to drain first. */
function* surplusMoves(input: DisruptionInput, pool: string, most: number): Generator<Move> {
  const free = [...appraise(input, pool).byName.values()]
    .filter(({ name }) => isFree(input, name, 'Underutilized'))
    .sort((a, b) => a.toll - b.toll)
    .slice(0, most);
  const { trial } = feasiblePart(
    sceneOf(input),
    free.map(({ name }) => name),
  );
  if (!trial) return;
  const retire = free.filter(({ name }) => trial.nodes.includes(name));
  const saving = sum(retire, ({ price }) => price) - sum(trial.launch, ({ pricePerHour }) => pricePerHour);
  yield {
    ...moveOf({ retire, launch: trial.launch, saving }),
    why: `Static pool ${pool} has more nodes than its replicas.`,
  };
}

/** Alternatives, best first. It goes on to further nodes for as long as none is taken. */
export function* consolidatingMoves(input: DisruptionInput, pool: string): Generator<Move> {
  const most = mostToRemove(input, pool, 'Underutilized');
  if (most === 0) return;
  if (input.view.pool.get(pool)?.replicas !== undefined) {
    yield* surplusMoves(input, pool, most);
    return;
  }
  const appraisals = appraise(input, pool);
  const candidates = candidatesIn(input, pool, appraisals);
  // A move on what little the budget has left would pack worse than one that waits for all of it.
  if (candidates.length > most && countRetiring(input, pool, 'Underutilized') * WAVES > most) return;
  for (const chunk of chunksOf(candidates, most)) {
    const search = new Search(sceneOf(input), appraisals);
    search.run(chunk);
    yield* search.found.sort((a, b) => b.merit - a.merit).map(moveOf);
  }
}
