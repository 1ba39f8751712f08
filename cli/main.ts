import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { describeProblem, InputError } from '../shared/kubernetes/input-error.ts';
import { parseDuration } from '../shared/model/duration.ts';
import { CLUSTER_NAME } from '../shared/protocol/wiring.ts';
import { FAIL_ON, type LocalOptions, type PauseOptions, type PlanOptions, type SimulateOptions } from './options.ts';
import { harmless, harmlessLines } from './terminal.ts';

const EXIT = { failed: 1, badInput: 2 } as const;
const POOL_NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;
const FILES = "manifests or a 'kubectl get -o yaml' dump: files, directories, or - for standard input";

function amount(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError('It must be a number, 0 or more.');
  return Number(text);
}

function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 0 or more.');
  return Number(text);
}

function durationRange(text: string): LocalOptions['boot'] {
  const ends = text.split('-').map((end) => parseDuration(end) ?? Number.NaN);
  const [min = Number.NaN, max = min] = ends;
  if (ends.length > 2 || !(min <= max))
    throw new InvalidArgumentError('It must be a duration or a range, such as 5s or 2s-10s.');
  return [min, max];
}

function failOnOption(): Option {
  const isCause = (cause: string): boolean => FAIL_ON.some((known) => known === cause);
  return new Option('--fail-on <causes>', `exit with 1 on any of ${FAIL_ON.join(', ')} (comma-separated)`).argParser(
    (text) => {
      if (!text.split(',').every(isCause)) throw new InvalidArgumentError(`Choose from ${FAIL_ON.join(', ')}.`);
      return text.split(',');
    },
  );
}

function outputOption(): Option {
  return new Option('-o, --output <format>', 'output format').choices(['text', 'json']).default('text');
}

function matching(pattern: RegExp, what: string): (text: string) => string {
  return (text) => {
    if (!pattern.test(text)) throw new InvalidArgumentError(`It must be ${what}.`);
    return text;
  };
}

function pauseCommand(program: Command, action: 'pause' | 'resume', description: string): Command {
  return program
    .command(action)
    .description(description)
    .requiredOption('--cluster <name>', 'a deployed cluster', matching(CLUSTER_NAME, 'the name of an EKS cluster'))
    .option('--pool <name>', 'one pool (default: the whole cluster)', matching(POOL_NAME, 'the name of a NodePool'))
    .option('--profile <name>', 'AWS profile')
    .option('--region <name>', 'AWS Region')
    .addOption(outputOption())
    .action(async (options: PauseOptions) => {
      await (await import('./commands/pause.ts')).runPause(action, options);
    });
}

function command(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option('--catalog <dir>', 'instance types and prices (default: built-in us-east-1)')
    .addOption(outputOption())
    .option('--max-vcpus <count>', 'limit on the vCPUs of all pools together', wholeNumber)
    .option('--max-dollars-per-hour <amount>', 'limit on the cost of all pools together', amount);
}

/** Each command is imported only when it runs, so that `plan` does not wait for the simulator and the SDK to load. */
function joinery(): Command {
  const program = new Command('joinery')
    .description(manifest.description)
    .version(manifest.version)
    .configureOutput({ outputError: (text, write) => write(harmlessLines(text)) })
    .exitOverride();
  command(program, 'plan', 'show which nodes would be launched, and what they cost')
    .argument('<file...>', FILES)
    .addOption(failOnOption())
    .action(async (files: string[], options: PlanOptions) => {
      await (await import('./commands/plan.ts')).runPlan(files, options);
    });
  command(program, 'explain', 'say where a pod would run or why it cannot, or why a node is still here')
    .argument('<pod|workload|node>', '[KIND/][NAMESPACE/]NAME')
    .argument('<file...>', FILES)
    .action(async (target: string, files: string[], options: PlanOptions) => {
      await (await import('./commands/explain.ts')).runExplain(target, files, options);
    });
  command(program, 'simulate', 'run the whole system on manifests, without AWS or a cluster')
    .argument('<file...>', FILES)
    .addOption(failOnOption())
    .option('--seed <number>', 'seed of everything random', wholeNumber, 1)
    .option('--timeline <file>', 'changes and faults to apply during the run')
    .action(async (files: string[], options: SimulateOptions) => {
      await (await import('./commands/simulate.ts')).runSimulate(files, options);
    });
  command(program, 'local', 'run the agent on a real control plane, with embedded AWS and fake kubelets')
    .requiredOption('--kubeconfig <file>', 'a cluster that has no real nodes')
    .addOption(
      new Option('--boot <range>', 'how long a node takes to boot')
        .argParser(durationRange)
        .default([2000, 10_000], '2s-10s'),
    )
    .option('--no-binding', 'nominate pods for their nodes instead of binding them')
    .action(async (options: LocalOptions) => {
      await (await import('./commands/local.ts')).runLocal(options);
    });
  pauseCommand(program, 'pause', 'stop disruption and launches, with AWS credentials alone').addOption(
    new Option('--only <what>', 'pause this, and let the other go on').choices(['disruption', 'launches']),
  );
  pauseCommand(program, 'resume', "lift the whole of a 'joinery pause'");
  return program;
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.badInput;
  if (error instanceof InputError) {
    process.stderr.write(`error: ${harmless(describeProblem(error))}\n`);
    return EXIT.badInput;
  }
  const detail = error instanceof Error ? (process.env.JOINERY_DEBUG && error.stack) || error.message : String(error);
  process.stderr.write(`error: ${harmlessLines(detail)}\n`);
  return EXIT.failed;
}

// The SDK is bundled at a version that supports Node 20, so its notice about later versions does not apply.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

for (const stream of [process.stdout, process.stderr]) {
  // The reader has gone, as `head` does once it has enough.
  stream.on('error', (error: NodeJS.ErrnoException) =>
    process.exit(error.code === 'EPIPE' ? undefined : exitCodeFor(error)),
  );
}

try {
  await joinery().parseAsync();
} catch (error) {
  process.exitCode = exitCodeFor(error);
}
