import type { Settlement } from '../../shared/disruption/settle.ts';
import type { InputWarning } from '../../shared/kubernetes/input-error.ts';
import { plan } from '../../shared/planner/plan.ts';
import { poolReports } from '../../shared/planner/pools.ts';
import type { PlanInput } from '../../shared/planner/types.ts';
import { loadCatalog } from '../catalog.ts';
import { loadManifests } from '../manifests/load.ts';
import { type CommonOptions, clusterLimitsOf, type PlanOptions } from '../options.ts';
import { type Extra, reportOfPlan } from '../report/from-plan.ts';
import { reportOfSettlement } from '../report/from-settlement.ts';
import { printReport } from '../report/print.ts';
import type { Report } from '../report/report.ts';

function poolTroubles(input: PlanInput): InputWarning[] {
  return poolReports(input).flatMap(({ name, problem, warnings = [] }) =>
    [...(problem ? [problem] : []), ...warnings].map((message) => ({
      object: `${input.view.pool.get(name)?.kind}/${name}`,
      field: '',
      message,
    })),
  );
}

export async function planFiles(
  files: readonly string[],
  options: CommonOptions,
): Promise<{ input: PlanInput; report: Report; settlement?: Settlement }> {
  const { view, classStatus, warnings } = await loadManifests(files);
  const input = {
    view,
    classStatus,
    catalog: await loadCatalog(options.catalog),
    clusterLimits: clusterLimitsOf(options),
  };
  const startMs = performance.now();
  const extra = (): Extra => ({ planMs: performance.now() - startMs, warnings: [...poolTroubles(input), ...warnings] });
  if (view.node.isEmpty()) return { input, report: reportOfPlan(input, plan(input), extra()) };
  const { settle, withoutHistory } = await import('../../shared/disruption/settle.ts');
  const settlement = settle(withoutHistory(input, Date.now()));
  return { input, settlement, report: reportOfSettlement(input, settlement, extra()) };
}

export async function runPlan(files: readonly string[], options: PlanOptions): Promise<void> {
  printReport((await planFiles(files, options)).report, options);
}
