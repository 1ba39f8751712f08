import { predictCapacity, supportsFamily } from '../../catalog/capacity.ts';
import { placementLabels } from '../../catalog/labels.ts';
import type { Catalog, InstanceType } from '../../model/catalog.ts';
import { selects } from '../../model/labels.ts';
import { LABEL } from '../../model/names.ts';
import { CapacityType } from '../../model/nodes.ts';
import type { PoolRequirement } from '../../model/pools.ts';
import { type Fact, listOf, type Obstacle, requirementText, sourceAt } from '../explain/fact.ts';
import { spellingHint } from '../explain/spelling.ts';
import { commonLabels, labelsOfType } from '../node-model.ts';
import type { PlanInput } from '../types.ts';
import { labelChoices } from './open-labels.ts';
import type { PoolModel } from './pool-model.ts';
import { isOpenKey, isTypeKey, isZoneKey, requirementsOf, typesMeeting } from './pool-requirements.ts';

export function poolSource({ name, pool }: Pick<PoolModel, 'name' | 'pool'>, field: string): string {
  return sourceAt(`${pool.kind}/${name}`, field);
}

export function subnetSource({ pool, nodeClass }: Pick<PoolModel, 'pool' | 'nodeClass'>): string {
  const field = nodeClass.kind === 'EC2NodeClass' ? 'spec.subnetSelectorTerms' : 'spec.subnetSelector';
  return sourceAt(`${nodeClass.kind}/${pool.nodeClass}`, field);
}

export function requirementFact(named: Pick<PoolModel, 'name' | 'pool'>, requirement: PoolRequirement): Fact {
  return {
    text: `pool ${named.name} requires ${requirementText(requirement)}`,
    source: poolSource(named, requirement.field),
  };
}

export function imageFact({ pool, nodeClass, architectures }: PoolModel): Fact | undefined {
  if (!architectures) return undefined;
  const text = `class ${pool.nodeClass} has ${architectures.length > 0 ? `images only for ${listOf(architectures)}` : 'no image'}`;
  return { text, source: sourceAt(`${nodeClass.kind}/${pool.nodeClass}`, 'spec.amiSelectorTerms') };
}

/** Drops each member that is not needed for `clashes` to hold. */
export function fewestThatClash<Member>(members: readonly Member[], clashes: (some: Member[]) => boolean): Member[] {
  return members.reduce(
    (kept, member) => {
      const without = kept.filter((each) => each !== member);
      return clashes(without) ? without : kept;
    },
    [...members],
  );
}

/** For a pool that can launch in none of the zones in which its class has subnets. */
export function siteProblem({ view, catalog }: PlanInput, model: PoolModel, zones: readonly string[]): Obstacle {
  const { name, pool, nodeClass } = model;
  const sites = zones.flatMap((zone) =>
    CapacityType.options.map((capacityType) => ({
      ...commonLabels(view, { pool: name, capacityType, chosenLabels: {} }),
      ...placementLabels(catalog, zone),
    })),
  );
  const ofSite = requirementsOf(pool).filter(({ key }) => !isTypeKey(key) && !isOpenKey(pool, key));
  const clash = fewestThatClash(ofSite, (some) => !sites.some((labels) => selects(some, labels)));
  const facts = clash.map((each) => requirementFact(model, each));
  if (clash.every(({ key }) => isZoneKey(key))) {
    const found = zones.length > 0 ? `has subnets only in ${listOf(zones, 'and', 8)}` : 'selects no subnet';
    const text = `class ${pool.nodeClass} of pool ${name} ${found}`;
    return { code: 'subnet-zone', facts: [...facts, { text, source: subnetSource(model) }] };
  }
  const text = `no ${nodeClass.amiFamily} node that the pool could launch in ${catalog.region} has that`;
  return { code: 'pool-broken', facts: [...facts, { text }] };
}

/** For a requirement whose values no type has. */
function typeHint(catalog: Catalog, [only, ...others]: readonly PoolRequirement[]): string {
  if (only?.operator !== 'In' || others.length > 0) return '';
  const known = new Set(catalog.types.flatMap((type) => labelsOfType(type)[only.key] ?? []));
  const [value = ''] = only.values;
  return known.has(value) || /^\d+$/.test(value) ? '' : spellingHint(value, known);
}

function typeProblem({ catalog }: PlanInput, model: PoolModel): Obstacle | undefined {
  const { pool, nodeClass, subnets, capacityTypes } = model;
  const isSold = (type: InstanceType): boolean =>
    capacityTypes.some((each) => type.prices[each] !== undefined) && type.zones.some((zone) => subnets.has(zone));
  if (model.types.some(isSold)) return undefined;
  const images = imageFact(model);
  const arch = requirementsOf(pool).filter(({ key }) => key === LABEL.arch);
  const usable = (type: InstanceType): boolean => isSold(type) && supportsFamily(type, nodeClass.amiFamily);
  const ofType = requirementsOf(pool).filter(({ key }) => isTypeKey(key));
  if (images && typesMeeting(catalog, ofType).some(usable)) {
    return {
      code: 'pool-broken',
      facts: [...(arch.length > 0 ? arch : ofType).map((each) => requirementFact(model, each)), images],
    };
  }
  const clash = fewestThatClash(ofType, (some) => !typesMeeting(catalog, some).some(usable));
  const where = `${listOf(capacityTypes, 'or')} in ${listOf([...subnets.keys()], 'or')}`;
  const text = `EC2 sells no such type for ${nodeClass.amiFamily} as ${where}${typeHint(catalog, clash)}`;
  return { code: 'pool-broken', facts: [...clash.map((each) => requirementFact(model, each)), { text }] };
}

function labelProblem(model: PoolModel): Obstacle | undefined {
  for (const [key, requirements] of model.openLabels) {
    if (labelChoices(requirements, []).length > 0) continue;
    const facts = model.pool.requirements
      .filter((each) => each.key === key)
      .map((each) => requirementFact(model, each));
    return { code: 'pool-broken', facts: [...facts, { text: `no value of ${key} satisfies that` }] };
  }
  return undefined;
}

function valuesOffered(model: PoolModel, key: string): number {
  if (isTypeKey(key)) return new Set(model.types.flatMap((type) => labelsOfType(type)[key] ?? [])).size;
  if (isZoneKey(key)) return model.subnets.size;
  return key === LABEL.capacityType ? model.capacityTypes.length : Infinity;
}

function varietyProblem(model: PoolModel): Obstacle | undefined {
  const unmet = model.pool.requirements.find(
    ({ key, minValues }) => minValues && valuesOffered(model, key) < minValues,
  );
  if (!unmet) return undefined;
  const text = `pool ${model.name} has minValues ${unmet.minValues} for ${unmet.key}, and can launch only ${valuesOffered(model, unmet.key)}`;
  return { code: 'min-values', facts: [{ text, source: poolSource(model, unmet.field) }] };
}

function settingsProblem({ name, nodeClass, types: [type] }: PoolModel): Obstacle | undefined {
  try {
    if (type) predictCapacity(type, nodeClass);
    return undefined;
  } catch (error) {
    return { code: 'pool-broken', facts: [{ text: `the kubelet settings of pool ${name} are unusable: ${error}` }] };
  }
}

export function offeringProblem(input: PlanInput, model: PoolModel): Obstacle | undefined {
  return typeProblem(input, model) ?? labelProblem(model) ?? varietyProblem(model) ?? settingsProblem(model);
}
