import { byIdentity, sum } from '../../model/collections.ts';
import type { Pool, PoolRequirement } from '../../model/pools.ts';
import type { NodeLike } from '../cluster/node.ts';
import { isTypeKey } from './pool-requirements.ts';

type Labelled = Pick<NodeLike, 'label'>;

export const varietyRules = byIdentity((pool: Pool): readonly PoolRequirement[] =>
  pool.requirements.filter(({ key, minValues = 1 }) => minValues > 1 && isTypeKey(key)),
);

/** Follows how far the types of one launch are from a pool's `minValues`. */
export class Variety {
  /** How many more values it needs, over all keys. */
  shortfall: number;
  readonly #rules: { readonly rule: PoolRequirement; readonly values: Set<string> }[];

  constructor(pool: Pool) {
    this.#rules = varietyRules(pool).map((rule) => ({ rule, values: new Set() }));
    this.shortfall = sum(this.#rules, ({ rule }) => rule.minValues ?? 0);
  }

  get unmet(): { rule: PoolRequirement; values: ReadonlySet<string> }[] {
    return this.#rules.filter(({ rule, values }) => values.size < (rule.minValues ?? 0));
  }

  lacks(node: Labelled): boolean {
    return this.unmet.some(({ rule, values }) => {
      const value = node.label(rule.key);
      return value !== undefined && !values.has(value);
    });
  }

  add(node: Labelled): void {
    for (const { rule, values } of this.#rules) {
      const value = node.label(rule.key);
      if (value === undefined || values.has(value)) continue;
      if (values.size < (rule.minValues ?? 0)) this.shortfall--;
      values.add(value);
    }
  }
}

interface Sized extends Labelled {
  readonly room: readonly number[];
  readonly holdsDaemons: boolean;
}

/** Keeps the offers that, however they are filled, enough other types can stand in for. */
export function withEnoughVariety<Offer extends Sized>(pool: Pool, offers: readonly Offer[]): readonly Offer[] {
  if (varietyRules(pool).length === 0) return offers;
  const dearestFirst = offers.filter(({ holdsDaemons }) => holdsDaemons).reverse();
  return offers.filter(({ room }) => {
    const variety = new Variety(pool);
    return dearestFirst.some((other) => {
      if (!room.every((amount, dimension) => amount <= (other.room[dimension] ?? 0))) return false;
      variety.add(other);
      return variety.shortfall === 0;
    });
  });
}
