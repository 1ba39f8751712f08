import { Cron } from 'croner';
import * as z from 'zod';
import type { Budget, DisruptionPolicy } from '../../model/disruption.ts';
import { parseDuration } from '../../model/duration.ts';
import type { Labels } from '../../model/labels.ts';
import { InputError } from '../input-error.ts';
import { defined } from '../metadata.ts';
import { quoted, refuse } from '../parse.ts';
import type { ReadContext } from '../reader.ts';
import { Duration } from './kubelet.ts';

/** Karpenter's own CRD drops a budget's `timeZone` and refuses a prefix, but it keeps annotations. */
export const TIME_ZONE_ANNOTATION = 'joinery.dev/time-zone';
export const DEFAULT_BUDGETS: Budget[] = [{ nodes: 10, percent: true, reasons: [] }];
const DEFAULT_EXPIRY = '720h';
const ZONE_PREFIX = /^(?:CRON_)?TZ=(\S+)\s+/;
const MACROS: ReadonlyMap<string, string> = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

function succeeds(attempt: () => unknown): boolean {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}

/** Five plain fields. To Karpenter, `?` is `*`, and `5/15` runs from 5 to the end of the range. */
function cronOf(schedule: string): string {
  const text = schedule.trim().replace(ZONE_PREFIX, '');
  const lastOf = [59, 23, 31, 12, 6];
  const fields = (MACROS.get(text) ?? text).replaceAll('?', '*').split(/\s+/);
  return fields.map((field, at) => field.replace(/(^|,)(\d+)\//g, `$1$2-${lastOf[at]}/`)).join(' ');
}

const isCron = (cron: string): boolean => cron.split(' ').length === 5 && succeeds(() => new Cron(cron));
const isTimeZone = (timeZone: string): boolean => succeeds(() => new Intl.DateTimeFormat('en', { timeZone }));
const notATimeZone = (text: string): string => `${quoted(text)} is not a time zone such as Europe/Berlin`;
const prefixZone = (schedule: string): string | undefined => ZONE_PREFIX.exec(schedule.trim())?.[1];

export const DurationOrNever = z.string().refine((text) => text === 'Never' || Duration.safeParse(text).success, {
  error: ({ input }) => `${quoted(input)} is neither Never nor a duration such as 30s, 5m or 720h`,
});

const RawBudget = z
  .object({
    nodes: z
      .string()
      .regex(/^((100|\d{1,2})%|\d+)$/, 'must be a count or a percentage')
      .default('10%'),
    reasons: z.array(z.enum(['Empty', 'Underutilized', 'Drifted'])).default([]),
    schedule: z.string().optional(),
    duration: Duration.optional(),
    timeZone: z.string().optional(),
  })
  .check((context) => {
    const { schedule, duration, timeZone } = context.value;
    if (timeZone !== undefined && !isTimeZone(timeZone)) refuse(context, ['timeZone'], notATimeZone(timeZone));
    if (schedule === undefined) {
      if (duration !== undefined) refuse(context, ['schedule'], 'is required with a duration');
      return;
    }
    if (duration === undefined) refuse(context, ['duration'], 'is required with a schedule');
    const zone = prefixZone(schedule);
    if (zone !== undefined && !isTimeZone(zone)) refuse(context, ['schedule'], notATimeZone(zone));
    if (isCron(cronOf(schedule))) return;
    refuse(context, ['schedule'], `${quoted(schedule)} is not a cron schedule such as "0 9 * * mon-fri" or @daily`);
  });

export const Disruption = z.object({
  consolidationPolicy: z.enum(['WhenEmptyOrUnderutilized', 'WhenEmpty', 'Balanced']).optional(),
  consolidateAfter: DurationOrNever.optional(),
  budgets: z.array(RawBudget).max(50).optional(),
});

export const BetaDisruption = Disruption.extend({
  consolidationPolicy: z.enum(['WhenUnderutilized', 'WhenEmpty']).optional(),
  expireAfter: DurationOrNever.optional(),
});

export interface DisruptionFields extends Omit<z.infer<typeof Disruption>, 'consolidationPolicy'> {
  readonly consolidationPolicy?: DisruptionPolicy['consolidation'] | 'WhenUnderutilized';
  readonly expireAfter?: string;
  readonly terminationGracePeriod?: string;
}

function budgetOf({ nodes, reasons, schedule, duration, timeZone }: z.infer<typeof RawBudget>, zone: string): Budget {
  const budget = { nodes: Number.parseInt(nodes, 10), percent: nodes.endsWith('%'), reasons };
  if (schedule === undefined) return budget;
  const durationMs = parseDuration(duration ?? '') ?? 0;
  return {
    ...budget,
    window: { cron: cronOf(schedule), durationMs, timeZone: timeZone ?? prefixZone(schedule) ?? zone },
  };
}

export function policyOf(fields: DisruptionFields, annotations: Labels, { object }: ReadContext): DisruptionPolicy {
  const { consolidationPolicy = 'WhenUnderutilized', consolidateAfter = '0s', expireAfter = DEFAULT_EXPIRY } = fields;
  const zone = annotations[TIME_ZONE_ANNOTATION] ?? 'UTC';
  if (!isTimeZone(zone)) {
    throw new InputError({
      object,
      field: `metadata.annotations.${TIME_ZONE_ANNOTATION}`,
      message: notATimeZone(zone),
    });
  }
  return defined<DisruptionPolicy>({
    consolidation: consolidationPolicy === 'WhenUnderutilized' ? 'WhenEmptyOrUnderutilized' : consolidationPolicy,
    consolidateAfterMs: parseDuration(consolidateAfter) ?? null,
    expireAfterMs: parseDuration(expireAfter) ?? null,
    terminationGraceMs: parseDuration(fields.terminationGracePeriod ?? ''),
    budgets: fields.budgets?.map((budget) => budgetOf(budget, zone)) ?? DEFAULT_BUDGETS,
  });
}
