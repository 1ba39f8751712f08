import { byText, whileUnchanged } from '../model/collections.ts';
import type { Resources } from '../model/resources.ts';
import { oversizedDaemonWarnings } from './explain/oversized.ts';
import type { BrokenPool, PoolModel } from './supply/pool-model.ts';
import { Supply } from './supply/supply.ts';
import { usageByPool } from './supply/usage.ts';
import type { PlanInput } from './types.ts';

export interface PoolReport {
  readonly name: string;
  /** The capacity in use, and the number of `nodes`, with those that are incoming. */
  readonly resources: Resources;
  /** Why the pool can launch nothing. */
  readonly problem?: string;
  /** What is wrong with the nodes that it does launch. */
  readonly warnings?: string[];
}

const cachedWarnings = whileUnchanged<string[]>();

function remarksOn(supply: Supply, model: PoolModel | BrokenPool): Pick<PoolReport, 'problem' | 'warnings'> {
  if ('problem' in model) return { problem: model.problem.facts.map(({ text }) => text).join('; ') };
  const warnings = cachedWarnings(model, [supply.input.view.daemonSet, supply.input.view.overlay], () =>
    oversizedDaemonWarnings(supply, model),
  );
  return warnings.length > 0 ? { warnings } : {};
}

export function poolReports(input: PlanInput): PoolReport[] {
  const supply = new Supply(input);
  const usage = usageByPool(supply);
  return [...supply.working, ...supply.broken]
    .map((model) => ({
      name: model.name,
      resources: usage.get(model.name)?.resources ?? { nodes: 0 },
      ...remarksOn(supply, model),
    }))
    .sort((a, b) => byText(a.name, b.name));
}
