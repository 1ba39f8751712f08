import { figure, isRaced, type Result, wastePercent } from './tables.ts';

const WIDTH = 840;
const TOP = 62;
const ROW = 40;
const BAR = 14;
const LONGEST_BAR = 260;
const JOINERY = '#0b7a75';
const KARPENTER = '#b8b2a7';

interface Panel {
  readonly x: number;
  readonly title: string;
  readonly label: (amount: number) => string;
  /** Joinery's, and then Karpenter's if it was measured. */
  readonly amounts: (result: Result) => number[];
}

const PANELS: readonly Panel[] = [
  {
    x: 130,
    title: 'Cost above the lower bound',
    label: (amount) => `${figure(amount, 1)}%`,
    amounts: ({ cost, bound, raced }) =>
      [cost, ...(raced ? [raced.karpenter.cost] : [])].map((each) => wastePercent(each, bound)),
  },
  {
    x: 490,
    title: 'Planning time',
    label: (amount) => `${figure(amount)} ms`,
    amounts: ({ planMs, raced }) => [planMs, ...(raced ? [raced.karpenter.planMs] : [])],
  },
];

function text(x: number, y: number, content: string, attributes = ''): string {
  return `<text x="${x}" y="${y}"${attributes}>${content.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;
}

function bar(x: number, y: number, length: number, colour: string, label: string): string {
  return `<rect x="${x}" y="${y}" width="${length}" height="${BAR}" fill="${colour}"/>${text(x + length + 6, y + BAR - 3, label)}`;
}

function panel({ x, title, label, amounts }: Panel, results: readonly Result[]): string[] {
  const greatest = Math.max(...results.flatMap(amounts));
  const bars = results.flatMap((result, row) =>
    amounts(result).map((amount, at) => {
      const length = Math.max(1, Math.round((amount / greatest) * LONGEST_BAR));
      return bar(x, TOP + row * ROW + at * (BAR + 1), length, at === 0 ? JOINERY : KARPENTER, label(amount));
    }),
  );
  return [text(x, TOP - 12, title, ' font-weight="bold"'), ...bars];
}

/** Bars for the workloads that were raced, or for all if none was. */
export function chartOf(all: readonly Result[]): string {
  const raced = all.some(isRaced);
  const results = raced ? all.filter(isRaced) : all;
  const height = TOP + results.length * ROW + 4;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="12" fill="#222">`,
    '<title>Waste and planning time by workload; shorter is better</title>',
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    bar(130, 12, BAR, JOINERY, 'Joinery'),
    ...(raced ? [bar(220, 12, BAR, KARPENTER, 'Karpenter')] : []),
    ...results.map(({ name }, row) => text(118, TOP + row * ROW + BAR + 4, name, ' text-anchor="end"')),
    ...PANELS.flatMap((each) => panel(each, results)),
    '</svg>\n',
  ].join('\n');
}
