import * as z from 'zod';

const TaintEffect = z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']);

export const Taint = z.object({ key: z.string(), value: z.string().optional(), effect: TaintEffect });
export type Taint = z.infer<typeof Taint>;

/** An absent key or effect matches any. */
export const Toleration = z.object({
  key: z.string().optional(),
  operator: z.enum(['Equal', 'Exists']),
  value: z.string().optional(),
  effect: TaintEffect.optional(),
});
export type Toleration = z.infer<typeof Toleration>;

export function tolerates(tolerations: readonly Toleration[], taint: Taint): boolean {
  return tolerations.some(
    ({ key, operator, value, effect }) =>
      (effect === undefined || effect === taint.effect) &&
      (key === undefined || key === taint.key) &&
      (operator === 'Exists' || (value ?? '') === (taint.value ?? '')),
  );
}
