import { applyChanges } from '../../model/cluster-view.ts';
import type { FactChange } from '../../model/facts.ts';
import { contentHash } from '../../model/hash.ts';
import { groupOf, type PodShape } from '../../model/pods.ts';
import type { Pool } from '../../model/pools.ts';
import type { Group } from '../stages/demand.ts';
import type { PlanInput } from '../types.ts';

/** A change that might get the pods placed. It is offered only once a plan with it has placed them. */
export interface Fix {
  readonly text: string;
  apply(input: PlanInput): PlanInput;
}

export function changePod(text: string, { key, shape }: Group, change: Partial<PodShape>): Fix {
  return {
    text,
    apply(input) {
      const value = { ...shape, ...change };
      const id = contentHash(value);
      const pods = [...input.view.unbound]
        .filter(([, pod]) => groupOf(pod) === key)
        .map(([podKey, pod]): FactChange => ({ kind: 'pod', key: podKey, value: { ...pod, shape: id } }));
      return { ...input, view: applyChanges(input.view, [{ kind: 'shape', key: id, value }, ...pods]) };
    },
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
