import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Report } from '../../cli/report/report.ts';

const COMMAND = fileURLToPath(new URL('../../cli/bin.js', import.meta.url));
const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
const RACE_LIMIT_SECONDS = '200';

export interface Planned {
  readonly pods: number;
  readonly nodes: number;
  readonly cost: number;
  readonly planMs: number;
  readonly processMs: number;
  readonly peakMiB: number;
}

/** The fleet on a real control plane, once every pod runs. */
export interface Running {
  readonly cost: number;
  readonly seconds: number;
}

export interface Raced {
  readonly karpenter: { readonly planMs: number; readonly cost: number; readonly running?: Running };
  readonly running?: Running;
}

export interface Peer {
  readonly race: string;
  readonly karpenter: string;
  readonly crds: string;
}

function catalogFlags(catalog: string | undefined): string[] {
  return catalog ? ['--catalog', catalog] : [];
}

function planOnce(file: string, catalog: string | undefined): Planned {
  const flags = ['--import', REPORT_PEAK, COMMAND, 'plan', file, '--output', 'json', ...catalogFlags(catalog)];
  const startMs = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, flags, { encoding: 'utf8', maxBuffer: 2 ** 29 });
  const processMs = performance.now() - startMs;
  if (status !== 0) throw new Error(`joinery plan ${file} failed: ${stderr}`);
  const { launch, unplaced, costPerHour, stats }: Report = JSON.parse(stdout);
  if (unplaced[0])
    throw new Error(`${file} cannot be compared with a bound, as pods are left out: ${unplaced[0].message}`);
  return {
    pods: launch.reduce((sum, node) => sum + node.pods.length, 0),
    nodes: launch.length,
    cost: costPerHour.after,
    planMs: stats.planMs,
    processMs,
    peakMiB: Number(stderr.trim().split('\n').at(-1)) / 1024,
  };
}

/** The medians of `joinery plan`, each run in a fresh process. */
export function measurePlan(file: string, catalog: string | undefined, runs: number): Planned {
  const all = Array.from({ length: runs }, () => planOnce(file, catalog));
  const median = (field: keyof Planned): number =>
    all.map((run) => run[field]).sort((a, b) => a - b)[runs >> 1] as number;
  if (new Set(all.map((run) => run.cost)).size > 1) throw new Error(`${file} got plans of different costs`);
  return {
    ...(all[0] as Planned),
    planMs: median('planMs'),
    processMs: median('processMs'),
    peakMiB: median('peakMiB'),
  };
}

interface RaceResult {
  readonly grow: Running & { readonly finished: boolean };
  readonly firstPlan: { readonly duration: string; readonly cost: number };
}

function race(script: string, file: string, flags: readonly string[]): RaceResult {
  const all = [file, '--phases', 'grow', '--limit', RACE_LIMIT_SECONDS, ...flags];
  return JSON.parse(execFileSync(script, all, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }));
}

function runningOf({ grow: { finished, cost, seconds } }: RaceResult): Running | undefined {
  return finished ? { cost, seconds } : undefined;
}

/** From Go's way of writing a duration, such as `1m2.5s`. */
function milliseconds(duration: string): number {
  const units: Record<string, number> = { µs: 1e-3, ms: 1, s: 1e3, m: 6e4 };
  return [...duration.matchAll(/([\d.]+)(µs|ms|s|m)/g)].reduce(
    (sum, [, amount, unit = '']) => sum + Number(amount) * (units[unit] ?? 0),
    0,
  );
}

/** Takes Karpenter, and then `joinery local`, through the same scale-up on a real control plane. */
export function measureRace(file: string, catalog: string | undefined, peer: Peer): Raced {
  const theirs = race(peer.race, file, ['--karpenter', peer.karpenter, '--crds', peer.crds]);
  const local = [process.execPath, COMMAND, 'local', '--boot', '2s-10s', ...catalogFlags(catalog)];
  const ours = race(peer.race, file, ['--command', local.join(' ')]);
  const { duration, cost } = theirs.firstPlan;
  return { karpenter: { planMs: milliseconds(duration), cost, running: runningOf(theirs) }, running: runningOf(ours) };
}
