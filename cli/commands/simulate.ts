import { play, type Timeline } from '../../local/simulation/timeline.ts';
import { startWorld } from '../../local/simulation/world.ts';
import { loadCatalog } from '../catalog.ts';
import { loadManifests } from '../manifests/load.ts';
import { clusterLimitsOf, type SimulateOptions } from '../options.ts';
import { printReport } from '../report/print.ts';
import type { Report } from '../report/report.ts';
import { endState } from '../simulation/end-state.ts';
import { type Moment, renderStory, storyOf } from '../simulation/story.ts';
import { readTimeline } from '../simulation/timeline-file.ts';
import { paintFor } from '../terminal.ts';

const NO_TIMELINE: Timeline = { changes: [], faults: [] };

export interface SimulationReport extends Report {
  readonly timeline: readonly Moment[];
  /** Empty unless Joinery itself went wrong. */
  readonly failures: readonly string[];
}

export async function simulateFiles(files: readonly string[], options: SimulateOptions): Promise<SimulationReport> {
  const { objects, view, classStatus, warnings } = await loadManifests(files);
  const timeline = options.timeline === undefined ? NO_TIMELINE : await readTimeline(options.timeline, objects);
  const catalog = await loadCatalog(options.catalog);
  const world = await startWorld({
    objects: objects.map(({ object }) => object),
    catalog,
    classStatus,
    seed: options.seed,
    clusterLimits: clusterLimitsOf(options),
    timedFaults: timeline.faults,
  });
  try {
    await play(world, timeline);
    const restless = (await world.runToRest()) ? [] : ['the cluster did not come to rest'];
    return {
      ...endState(world, view, catalog),
      warnings,
      timeline: storyOf(world.log.records, world.startMs),
      failures: [...restless, ...world.brokenPromises()],
    };
  } finally {
    await world.stop();
  }
}

export async function runSimulate(files: readonly string[], options: SimulateOptions): Promise<void> {
  const report = await simulateFiles(files, options);
  if (options.output === 'text') process.stdout.write(renderStory(report.timeline, paintFor(process.stdout)));
  printReport(report, options);
  if (report.failures.length > 0) throw new Error(`the simulation failed:\n${report.failures.join('\n')}`);
}
