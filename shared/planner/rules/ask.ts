import { byIdentity, getOrCreate } from '../../model/collections.ts';
import type { PodShape, PodTerm, Spread } from '../../model/pods.ts';
import type { Group } from '../stages/demand.ts';
import { type NodeRule, nodeRulesOf } from './node-affinity.ts';

/** A group's required rules, together with the preferences that are being treated as required. */
export interface Ask {
  readonly group: Group;
  readonly nodeRules: readonly NodeRule[];
  readonly avoidsSoftTaints: boolean;
  /** The pods to be near must match every term of a set. */
  readonly affinity: readonly (readonly PodTerm[])[];
  readonly antiAffinity: readonly PodTerm[];
  readonly spread: readonly Spread[];
}

type Preference = (ask: Ask) => Ask;

export const requiredAsk = byIdentity((group: Group): Ask => {
  const { affinity, antiAffinity, spread } = group.shape;
  return {
    group,
    nodeRules: nodeRulesOf(group.shape),
    avoidsSoftTaints: false,
    affinity: affinity.length > 0 ? [affinity] : [],
    antiAffinity,
    spread: spread.filter(({ required }) => required),
  };
});

function heaviestFirst<Term extends { weight: number }>(terms: readonly Term[]): Term[] {
  return terms.toSorted((a, b) => b.weight - a.weight);
}

/** In the order in which they are kept, which is the reverse of the order in which Karpenter drops each kind. */
function preferencesOf(shape: PodShape, softTaintsExist: boolean): Preference[] {
  const preferences: Preference[] = [];
  if (softTaintsExist) preferences.push((ask) => ({ ...ask, avoidsSoftTaints: true }));
  for (const spread of shape.spread) {
    if (!spread.required) preferences.push((ask) => ({ ...ask, spread: [...ask.spread, spread] }));
  }
  for (const { term } of heaviestFirst(shape.preferredNodeTerms)) {
    const rule = { terms: [term], field: 'affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution' };
    preferences.push((ask) => ({ ...ask, nodeRules: [...ask.nodeRules, rule] }));
  }
  for (const { term } of heaviestFirst(shape.preferredAntiAffinity)) {
    preferences.push((ask) => ({ ...ask, antiAffinity: [...ask.antiAffinity, term] }));
  }
  for (const { term } of heaviestFirst(shape.preferredAffinity)) {
    preferences.push((ask) => ({ ...ask, affinity: [...ask.affinity, [term]] }));
  }
  return preferences;
}

/** The asks that a group can make, from all of its preferences down to none. */
export class Wishes {
  readonly required: Ask;
  readonly ideal: Ask;
  readonly #preferences: readonly Preference[];
  readonly #asks = new Map<string, Ask>();

  constructor(group: Group, softTaintsExist: boolean, relaxed = false) {
    this.#preferences = relaxed ? [] : preferencesOf(group.shape, softTaintsExist);
    this.required = requiredAsk(group);
    this.ideal = this.#preferences.reduce((ask, prefer) => prefer(ask), this.required);
  }

  /** Keeps each preference that can be met together with those kept before it. */
  best(possible: (ask: Ask) => boolean): Ask | undefined {
    if (possible(this.ideal)) return this.ideal;
    if (this.ideal === this.required || !possible(this.required)) return undefined;
    let ask = this.required;
    let kept = '';
    for (const [index, prefer] of this.#preferences.entries()) {
      const before = ask;
      const stricter = getOrCreate(this.#asks, `${kept} ${index}`, () => prefer(before));
      if (possible(stricter)) [ask, kept] = [stricter, `${kept} ${index}`];
    }
    return ask;
  }
}
