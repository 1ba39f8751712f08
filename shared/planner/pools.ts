import type { Resources } from '../model/resources.ts';
import { byText } from './collections.ts';
import { Supply } from './supply/supply.ts';
import { usageByPool } from './supply/usage.ts';
import type { PlanInput } from './types.ts';

export interface PoolReport {
  readonly name: string;
  /** The capacity in use, and the number of `nodes`, with those that are incoming. */
  readonly resources: Resources;
  /** Why the pool can launch nothing. */
  readonly problem?: string;
}

export function poolReports(input: PlanInput): PoolReport[] {
  const supply = new Supply(input);
  const usage = usageByPool(supply);
  return [...supply.working, ...supply.broken]
    .map((model) => ({
      name: model.name,
      resources: usage.get(model.name)?.resources ?? { nodes: 0 },
      ...('problem' in model && { problem: model.problem.facts.map(({ text }) => text).join('; ') }),
    }))
    .sort((a, b) => byText(a.name, b.name));
}
