import { budgetOf } from './budgets.ts';
import { membersByPool, priceOfNode } from './fleet.ts';
import { blockersOf } from './guards.ts';
import type { DisruptionInput, Move, Proposal } from './types.ts';

/** The moves to begin now, and what blocks repairs and rollouts. */
export function proposeMoves(input: DisruptionInput): Proposal {
  const moves = [...membersByPool(input)].flatMap(([pool, members]): Move[] => {
    const empty = members.filter(({ name }) => blockersOf(input, name, 'Empty').length === 0);
    if (empty.length === 0 || budgetOf(input, pool, 'Empty') === 0) return [];
    const savingPerHour = empty.reduce((total, { node }) => total + priceOfNode(input, node), 0);
    return [
      { reason: 'Empty', retire: empty.map(({ name }) => name), launch: [], savingPerHour, why: 'No pods run there.' },
    ];
  });
  return { moves, reports: [] };
}
