import { sortedEntries } from '../../model/collections.ts';
import { type Labels, type Requirement, satisfies } from '../../model/labels.ts';

type Value = string | undefined;

/** Values that could satisfy the requirements: those that they list, the numbers around their bounds, or any. */
function candidates(requirements: readonly Requirement[]): Value[] {
  const listed = requirements.filter(({ operator }) => operator === 'In').flatMap(({ values }) => values);
  const bounds = requirements.filter(({ operator }) => /^[GL]t/.test(operator)).map(({ values }) => Number(values[0]));
  const near = bounds.flatMap((bound) => [bound, bound + 1, bound - 1]).filter((number) => number >= 0);
  return [undefined, ...listed.sort(), ...near.map(String), 'any'];
}

/**
 * The values worth giving a label that a pool leaves open. The first is for nodes whose pods do not care, and each
 * of the others serves a requirement of some pod. `undefined` leaves the label off.
 */
export function labelChoices(
  allowed: readonly Requirement[],
  wanted: readonly Requirement[],
  isDomain = false,
): Value[] {
  const permitted = (values: Value[]): Value[] =>
    values.filter((value) => allowed.every((each) => satisfies(value, each)));
  const own = permitted(candidates(allowed));
  const chosen = new Set(isDomain ? own : own.slice(0, 1));
  for (const requirement of wanted) {
    const serving = permitted(candidates([requirement, ...allowed])).filter((value) => satisfies(value, requirement));
    for (const value of requirement.operator === 'In' ? serving : serving.slice(0, 1)) chosen.add(value);
  }
  return [...chosen];
}

/** What pods want of the labels that pools leave open. */
export interface LabelWishes {
  readonly requirements: readonly Requirement[];
  /** Keys that pods are spread or kept apart by. Each of their values is a domain. */
  readonly domains: ReadonlySet<string>;
}

/** Every combination of one worthwhile value for each open label. */
export function labelSets(open: ReadonlyMap<string, readonly Requirement[]>, wishes?: LabelWishes): Labels[] {
  const distinct = sortedEntries(new Map(wishes?.requirements.map((each) => [JSON.stringify(each), each])));
  let all: Labels[] = [{}];
  for (const [key, allowed] of sortedEntries(open)) {
    const wanted = distinct.flatMap(([, each]) => (each.key === key ? each : []));
    const values = labelChoices(allowed, wanted, wishes?.domains.has(key));
    all = all.flatMap((labels) => values.map((value) => (value === undefined ? labels : { ...labels, [key]: value })));
  }
  return all;
}
