import * as z from 'zod';
import type { Overlay } from '../../model/pools.ts';
import { defined, Metadata } from '../metadata.ts';
import { refuse } from '../parse.ts';
import { amountsOf, ResourceList } from '../quantities.ts';
import { reader } from '../reader.ts';
import { requirementOf } from '../selectors.ts';
import { OverlayRequirements, requirementsOf } from './requirements.ts';

const FIXED_RESOURCES = ['cpu', 'memory', 'pods', 'ephemeral-storage'];

export const OverlaySpec = z
  .object({
    requirements: OverlayRequirements,
    weight: z.int().min(1).max(10_000).optional(),
    price: z
      .string()
      .regex(/^\d+(\.\d+)?$/, 'must be dollars an hour, as in "0.25"')
      .optional(),
    priceAdjustment: z
      .string()
      .regex(
        /^([+-]\d*\.?\d+|\+\d*\.?\d+%|-(\d{1,2}(\.\d+)?|100)%)$/,
        'must have a sign, as in "+0.05" or "-15%", and be no less than "-100%"',
      )
      .optional(),
    capacity: ResourceList.default({}),
  })
  .check((context) => {
    const { price, priceAdjustment, capacity } = context.value;
    if (price && priceAdjustment) refuse(context, ['priceAdjustment'], 'cannot be combined with price');
    for (const name of FIXED_RESOURCES) {
      if (name in capacity) refuse(context, ['capacity', name], 'cannot be changed by an overlay');
    }
  });

function priceOf({ price, priceAdjustment }: z.infer<typeof OverlaySpec>): Overlay['price'] {
  if (price) return { mode: 'set', amount: Number(price) };
  if (!priceAdjustment) return undefined;
  return { mode: priceAdjustment.endsWith('%') ? 'percent' : 'add', amount: Number.parseFloat(priceAdjustment) };
}

export const overlayReader = reader({
  scope: 'cluster',
  complete: true,
  schema: z.object({ metadata: Metadata, spec: OverlaySpec }),
  read({ metadata, spec }, context) {
    const overlay = defined<Overlay>({
      requirements: requirementsOf(spec.requirements, 'spec.requirements', context).map(requirementOf),
      weight: spec.weight ?? 0,
      price: priceOf(spec),
      capacity: amountsOf(spec.capacity),
    });
    return [{ kind: 'overlay', key: metadata.name, value: overlay }];
  },
});
