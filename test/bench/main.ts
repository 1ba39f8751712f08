import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, parse, resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { loadCatalog } from '../../cli/catalog.ts';
import { loadManifests } from '../../cli/manifests/load.ts';
import { lowerBound } from './bound.ts';
import { measurePlan, measureRace, type Peer } from './measure.ts';
import { publish } from './publish.ts';
import { isRaced, peerTable, planTable, type Result } from './tables.ts';
import { manifestsOf, WORKLOADS } from './workloads.ts';

/** Past these, the control plane is what gets measured. */
const MOST_RACED_PODS = 5000;

interface Options extends Partial<Peer> {
  readonly seed: number;
  readonly runs: number;
  readonly catalog?: string;
  readonly write?: boolean;
}

function positive(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number above zero.');
  return Number(text);
}

function peerOf({ karpenter, race, crds }: Options): Peer | undefined {
  if (!karpenter && !race) return undefined;
  if (!karpenter || !race) throw new Error('--karpenter and --race go together');
  return {
    karpenter: resolve(karpenter),
    race: resolve(race),
    crds: resolve(crds ?? join(dirname(karpenter), 'crds')),
  };
}

function fileFor(input: string, seed: number, folder: string): string {
  const workload = WORKLOADS[input];
  if (!workload) return resolve(input);
  const file = join(folder, `${input}.json`);
  writeFileSync(file, JSON.stringify(manifestsOf(workload, seed)));
  return file;
}

async function measure(file: string, { catalog, runs }: Options, peer: Peer | undefined): Promise<Result> {
  const { name } = parse(file);
  console.error(`Measuring ${name}`);
  const planned = measurePlan(file, catalog, runs);
  const raced = peer && planned.pods <= MOST_RACED_PODS ? measureRace(file, catalog, peer) : undefined;
  const { view } = await loadManifests([file]);
  if (!view.node.isEmpty()) throw new Error(`${file} has nodes, and the lower bound is for an empty cluster`);
  return { name, ...planned, bound: await lowerBound(view, await loadCatalog(catalog)), raced };
}

async function bench(inputs: readonly string[], options: Options): Promise<void> {
  const peer = peerOf(options);
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: ['ignore', 'ignore', 'inherit'] });
  const folder = mkdtempSync(join(tmpdir(), 'joinery-bench-'));
  const results: Result[] = [];
  try {
    for (const input of inputs.length > 0 ? inputs : Object.keys(WORKLOADS)) {
      results.push(await measure(fileFor(input, options.seed, folder), options, peer));
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
  console.log(planTable(results));
  if (results.some(isRaced)) console.log(`\n${peerTable(results)}`);
  if (options.write) publish(results);
}

const command = new Command('npm run bench --')
  .description('Measures the cost, time and memory of `joinery plan`.')
  .argument('[inputs...]', `files of manifests, or some of: ${Object.keys(WORKLOADS).join(' ')}`)
  .option('--seed <number>', 'for the generated workloads', positive, 1)
  .option('--runs <number>', 'fresh processes to take the median of', positive, 5)
  .option('--catalog <folder>', 'instead of the built-in catalog')
  .option('--karpenter <binary>', "Karpenter's kwok build, to compare with")
  .option('--race <script>', 'takes an autoscaler through a scale-up on a real control plane')
  .option('--crds <folder>', "that build's CRDs (default: crds, beside the binary)")
  .option('--write', 'put the figures in docs/performance.md and its chart')
  .action(bench);
await command.parseAsync().catch((error: Error) => command.error(error.message));
