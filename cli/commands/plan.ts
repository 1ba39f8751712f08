import type { InputWarning } from '../../shared/kubernetes/input-error.ts';
import { plan } from '../../shared/planner/plan.ts';
import { poolReports } from '../../shared/planner/pools.ts';
import type { PlanInput } from '../../shared/planner/types.ts';
import { loadCatalog } from '../catalog.ts';
import { loadManifests } from '../manifests/load.ts';
import { type CommonOptions, clusterLimitsOf, type PlanOptions } from '../options.ts';
import { reportOfPlan } from '../report/from-plan.ts';
import { printReport } from '../report/print.ts';
import type { Report } from '../report/report.ts';

function brokenPools(input: PlanInput): InputWarning[] {
  return poolReports(input).flatMap(({ name, problem }) =>
    problem ? [{ object: `${input.view.pool.get(name)?.kind}/${name}`, field: '', message: problem }] : [],
  );
}

export async function planFiles(
  files: readonly string[],
  options: CommonOptions,
): Promise<{ input: PlanInput; report: Report }> {
  const { view, classStatus, warnings } = await loadManifests(files);
  const input = {
    view,
    classStatus,
    catalog: await loadCatalog(options.catalog),
    clusterLimits: clusterLimitsOf(options),
  };
  const startMs = performance.now();
  const planned = plan(input);
  const planMs = performance.now() - startMs;
  return { input, report: reportOfPlan(input, planned, { planMs, warnings: [...brokenPools(input), ...warnings] }) };
}

export async function runPlan(files: readonly string[], options: PlanOptions): Promise<void> {
  printReport((await planFiles(files, options)).report, options);
}
