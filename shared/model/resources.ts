import * as z from 'zod';

/** Amounts by resource name: millicores for `cpu`, plain units (bytes, devices) for the rest. Absent means zero. */
export const Resources = z.record(z.string(), z.number().nonnegative());
export type Resources = Readonly<z.infer<typeof Resources>>;

export function addResources(base: Resources, extra: Resources, times = 1): Resources {
  const sum: Record<string, number> = { ...base };
  for (const [name, amount] of Object.entries(extra)) sum[name] = (sum[name] ?? 0) + amount * times;
  return sum;
}
