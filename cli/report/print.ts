import type { PlanOptions } from '../options.ts';
import { paintFor, printJson } from '../terminal.ts';
import type { Report } from './report.ts';
import { renderReport } from './text.ts';
import { renderWarnings } from './warnings.ts';

export function printWarnings(warnings: Report['warnings']): void {
  process.stderr.write(renderWarnings(warnings, paintFor(process.stderr)));
}

/** Prints a report in the chosen format, and sets the exit status that `--fail-on` asks for. */
export function printReport(report: Report, { output, failOn = [] }: Pick<PlanOptions, 'output' | 'failOn'>): void {
  const found = {
    quarantined: report.unplaced.some(({ state }) => state === 'quarantined'),
    unplaced: report.unplaced.length > 0,
    warnings: report.warnings.length > 0,
  };
  if (failOn.some((cause) => found[cause])) process.exitCode = 1;
  if (output === 'json') {
    printJson(report);
    return;
  }
  printWarnings(report.warnings);
  process.stdout.write(renderReport(report, paintFor(process.stdout)));
}
