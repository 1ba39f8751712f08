import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { chartOf } from './chart.ts';
import { peerTable, planTable, type Result } from './tables.ts';

const PAGE = new URL('../../docs/performance.md', import.meta.url);
const CHART = new URL('../../docs/performance.svg', import.meta.url);
const SAVED = new URL('results.json', import.meta.url);

/**
 * Rewrites the marked parts of the performance page, and its chart. Workloads that were not measured now keep their
 * figures, and so does the race of one that was not raced.
 */
export function publish(measured: readonly Result[]): void {
  const saved: Result[] = JSON.parse(readFileSync(SAVED, 'utf8'));
  const byName = new Map(saved.map((result) => [result.name, result]));
  for (const result of measured) {
    const before = byName.get(result.name);
    const isSameInput = before !== undefined && Math.abs(before.bound / result.bound - 1) < 1e-6;
    byName.set(result.name, { ...result, raced: result.raced ?? (isSameInput ? before.raced : undefined) });
  }
  const results = [...byName.values()];
  const parts: Record<string, string> = {
    plans: planTable(results),
    peer: peerTable(results),
    machine: `Measured on ${cpus().length} cores (${cpus()[0]?.model.trim()}) with Node ${process.versions.node}.`,
  };
  const marked = /(<!-- bench:(\w+) -->\n)[\s\S]*?(<!-- \/bench -->)/g;
  writeFileSync(
    PAGE,
    readFileSync(PAGE, 'utf8').replace(marked, (_, start, name, end) => `${start}${parts[name]}\n${end}`),
  );
  writeFileSync(CHART, chartOf(results));
  writeFileSync(SAVED, `${JSON.stringify(results, null, 2)}\n`);
}
