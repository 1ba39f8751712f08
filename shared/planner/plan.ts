import { append, sortedEntries, sum } from '../model/collections.ts';
import type { Verdict } from './explain/diagnose.ts';
import { explain } from './explain/explain.ts';
import { solveWithRetries } from './retries.ts';
import type { Solution } from './solve.ts';
import { type Cover, coverDemand } from './stages/cover.ts';
import { lacksStaticNodes } from './stages/static-pools.ts';
import type { Plan, PlanInput, Unplaced } from './types.ts';

/** Halves the groups until it has those that make the planner throw on their own. */
function culprits(input: PlanInput, covers: readonly Cover[]): [Cover, unknown][] {
  try {
    solveWithRetries(input, covers);
    return [];
  } catch (error) {
    if (covers.length <= 1) return covers.map((cover) => [cover, error]);
    const half = covers.length >> 1;
    return [...culprits(input, covers.slice(0, half)), ...culprits(input, covers.slice(half))];
  }
}

function failureVerdict({ key, pod, uncovered }: Cover, error: unknown): Verdict {
  const facts = [
    { text: `${error}`.replaceAll(/\s+/g, ' ') },
    { text: 'this is a fault in Joinery; please report it' },
  ];
  const group = { key, pod, workload: pod.workload };
  return {
    group,
    count: uncovered,
    code: 'planner-error',
    state: 'quarantined',
    details: () => ({ facts, fixes: [] }),
  };
}

function solveIsolatingFailures(input: PlanInput, covers: readonly Cover[]): Solution {
  try {
    return solveWithRetries(input, covers);
  } catch {
    const failures = new Map(culprits(input, covers));
    const sound = covers.filter((cover) => !failures.has(cover));
    const solution = solveWithRetries(input, sound);
    const failed = [...failures].filter(([{ wanted, uncovered }]) => wanted && uncovered > 0);
    return {
      ...solution,
      verdicts: [...solution.verdicts, ...failed.map(([cover, error]) => failureVerdict(cover, error))],
    };
  }
}

function perWorkload(input: PlanInput, solution: Solution): Unplaced[] {
  const byCause = new Map<string, Verdict[]>();
  for (const verdict of solution.verdicts) append(byCause, `${verdict.group.workload} ${verdict.code}`, verdict);
  return sortedEntries(byCause).flatMap(([, verdicts]): Unplaced[] => {
    const [first] = verdicts;
    if (!first) return [];
    return [
      {
        workload: first.group.workload,
        pods: verdicts.map(({ group, count }) => ({ group: group.key, count })),
        state: verdicts.some(({ state }) => state === 'waiting') ? 'waiting' : 'quarantined',
        code: first.code,
        explain: () =>
          explain(
            first,
            sum(verdicts, ({ count }) => count),
            input,
            solution,
          ),
      },
    ];
  });
}

/** Finds room for the pending pods, on nodes that exist, are incoming or should be launched. Pure and deterministic. */
export function plan(input: PlanInput): Plan {
  const covers = input.view.unbound.isEmpty() && !lacksStaticNodes(input) ? [] : coverDemand(input);
  const hasWork = covers.some(
    ({ wanted, uncovered, preemptingOn }) => (wanted && uncovered > 0) || preemptingOn.length > 0,
  );
  if (!hasWork && !lacksStaticNodes(input)) return { launch: [], place: [], unplaced: [] };
  const solution = solveIsolatingFailures(input, covers);
  return { launch: solution.launch, place: solution.place, unplaced: perWorkload(input, solution) };
}
