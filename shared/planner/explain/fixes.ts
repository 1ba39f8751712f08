import { contentHash } from '../../model/hash.ts';
import type { PodShape } from '../../model/pods.ts';
import type { Pool } from '../../model/pools.ts';
import type { Group } from '../stages/demand.ts';
import type { PlanInput } from '../types.ts';

/** A change that might get the pods placed. It is offered only once a plan with it has placed them. */
export interface Fix {
  readonly text: string;
  /** The id of the shape that the pods would have instead, which `apply` adds to the view. */
  readonly shape?: string;
  apply(input: PlanInput): PlanInput;
}

export function changePod(text: string, { shape }: Group, change: Partial<PodShape>): Fix {
  const changed = { ...shape, ...change };
  const id = contentHash(changed);
  return {
    text,
    shape: id,
    apply: (input) => ({ ...input, view: { ...input.view, shape: input.view.shape.set(id, changed) } }),
  };
}

/** If both change the pod, `second` must be made from the pod as `first` leaves it. */
export function together(first: Fix, second: Fix): Fix {
  const shape = second.shape ?? first.shape;
  return {
    text: `${first.text}, and ${second.text}`,
    ...(shape !== undefined && { shape }),
    apply: (input) => second.apply(first.apply(input)),
  };
}

export function changePool(text: string, { name, pool }: { name: string; pool: Pool }, change: Partial<Pool>): Fix {
  return {
    text,
    apply: (input) => ({ ...input, view: { ...input.view, pool: input.view.pool.set(name, { ...pool, ...change }) } }),
  };
}

export function addSubnet(className: string, zone: string): Fix {
  return {
    text: `give class ${className} a subnet in ${zone}`,
    apply(input) {
      const subnets = [...(input.classStatus?.get(className)?.subnets ?? []), { id: zone, zone }];
      return { ...input, classStatus: new Map(input.classStatus).set(className, { subnets }) };
    },
  };
}
