import type { Planned, Raced, Running } from './measure.ts';

export interface Result extends Planned {
  readonly name: string;
  readonly bound: number;
  readonly raced?: Raced;
}

export type RacedResult = Result & { readonly raced: Raced };

export function isRaced(result: Result): result is RacedResult {
  return result.raced !== undefined;
}

export function wastePercent(cost: number, bound: number): number {
  return (cost / bound - 1) * 100;
}

export function figure(amount: number, digits = 0): string {
  return amount.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

function waste(cost: number, bound: number): string {
  return `${figure(wastePercent(cost, bound), 1)}%`;
}

/** Markdown that also lines up in a terminal. */
function table<Row>(rows: readonly Row[], columns: Readonly<Record<string, (row: Row) => string>>): string {
  const cells = Object.entries(columns).map(([heading, cell], index) => {
    const texts = rows.map(cell);
    const width = Math.max(heading.length, ...texts.map((text) => text.length));
    if (index === 0) return [heading, '-'.repeat(width), ...texts].map((text) => text.padEnd(width));
    return [heading, ':'.padStart(width, '-'), ...texts].map((text) => text.padStart(width));
  });
  return Array.from(
    { length: rows.length + 2 },
    (_, line) => `| ${cells.map((column) => column[line]).join(' | ')} |`,
  ).join('\n');
}

export function planTable(results: readonly Result[]): string {
  return table(results, {
    Workload: ({ name }) => name,
    Pods: ({ pods }) => figure(pods),
    Nodes: ({ nodes }) => figure(nodes),
    '$/h': ({ cost }) => figure(cost, 2),
    'Bound, $/h': ({ bound }) => figure(bound, 2),
    Waste: ({ cost, bound }) => waste(cost, bound),
    'Planning, ms': ({ planMs }) => figure(planMs),
    'Process, ms': ({ processMs }) => figure(processMs),
    'Peak, MiB': ({ peakMiB }) => figure(peakMiB),
  });
}

export function peerTable(results: readonly Result[]): string {
  const fleet = (running: Running | undefined, bound: number): string =>
    running ? `${waste(running.cost, bound)} in ${figure(running.seconds)} s` : 'unfinished';
  return table(results.filter(isRaced), {
    Workload: ({ name }) => name,
    "Karpenter's waste": ({ raced, bound }) => waste(raced.karpenter.cost, bound),
    'Its cost ÷ ours': ({ raced, cost }) => figure(raced.karpenter.cost / cost, 2),
    'Its planning, ms': ({ raced }) => figure(raced.karpenter.planMs),
    'Its time ÷ ours': ({ raced, planMs }) => figure(raced.karpenter.planMs / planMs, 1),
    'Running: Karpenter': ({ raced, bound }) => fleet(raced.karpenter.running, bound),
    'Running: Joinery': ({ raced, bound }) => fleet(raced.running, bound),
  });
}
