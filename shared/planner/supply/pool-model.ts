import { predictCapacity, supportsFamily } from '../../catalog/capacity.ts';
import { familyOf, placementLabels, TYPE_LABEL, WELL_KNOWN_LABELS } from '../../catalog/labels.ts';
import type { Catalog, InstanceType } from '../../model/catalog.ts';
import { labelValue, type Requirement, selects } from '../../model/labels.ts';
import { LABEL } from '../../model/names.ts';
import type { ClassStatus, NodeClass, Subnet } from '../../model/node-classes.ts';
import { CapacityType } from '../../model/nodes.ts';
import type { Pool, PoolRequirement } from '../../model/pools.ts';
import { append, byText, getOrCreate, sortedEntries, whileUnchanged } from '../collections.ts';
import { type Code, type Fact, listOf, type Obstacle, requirementText, sourceAt } from '../explain/fact.ts';
import { classOf, commonLabels, labelsOfType } from '../node-model.ts';
import type { PlanInput } from '../types.ts';
import { labelChoices } from './open-labels.ts';

/** What a pool can launch, whatever the demand. */
export interface PoolModel {
  readonly name: string;
  readonly pool: Pool;
  readonly nodeClass: NodeClass;
  readonly types: readonly InstanceType[];
  /** By zone. A launch uses the subnet with the most free addresses. */
  readonly subnets: ReadonlyMap<string, Subnet>;
  readonly capacityTypes: readonly CapacityType[];
  /** Those that the class has an image for, where that is known. */
  readonly architectures: readonly string[] | undefined;
  /** Custom labels whose value the pool leaves to be chosen. */
  readonly openLabels: ReadonlyMap<string, readonly Requirement[]>;
}

export interface BrokenPool {
  readonly name: string;
  readonly pool: Pool;
  readonly problem: Obstacle;
  /** The cause lies in AWS, and can go without any change in the cluster. */
  readonly external: boolean;
}

export function isTypeKey(key: string): boolean {
  return WELL_KNOWN_LABELS.has(key) && (key.includes('/instance-') || key.endsWith('/arch'));
}

export function isZoneKey(key: string): boolean {
  return WELL_KNOWN_LABELS.has(key) && key.includes('/zone');
}

export function poolSource({ name, pool }: Pick<PoolModel, 'name' | 'pool'>, field: string): string {
  return sourceAt(`${pool.kind}/${name}`, field);
}

export function templateField({ kind }: Pool, field: 'labels' | 'taints' | 'requirements'): string {
  if (kind === 'Provisioner') return `spec.${field}`;
  return field === 'labels' ? 'spec.template.metadata.labels' : `spec.template.spec.${field}`;
}

export function subnetSource({ pool, nodeClass }: Pick<PoolModel, 'pool' | 'nodeClass'>): string {
  const field = nodeClass.kind === 'EC2NodeClass' ? 'spec.subnetSelectorTerms' : 'spec.subnetSelector';
  return sourceAt(`${nodeClass.kind}/${pool.nodeClass}`, field);
}

/** A pool cannot give a node a well-known label. It can only require it. */
export function requirementsOf(pool: Pool): PoolRequirement[] {
  const implied = sortedEntries(Object.entries(pool.labels))
    .filter(([key]) => WELL_KNOWN_LABELS.has(key))
    .map(
      ([key, value]): PoolRequirement => ({
        key,
        operator: 'In',
        values: [value],
        field: templateField(pool, 'labels'),
      }),
    );
  return [...pool.requirements, ...implied];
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

const FAMILY_KEYS: readonly string[] = [TYPE_LABEL.family, TYPE_LABEL.category, TYPE_LABEL.generation];

/** Most pools narrow by family, which spares working out the labels of each of a thousand types. */
function typesMeeting(catalog: Catalog, requirements: readonly Requirement[]): InstanceType[] {
  const ofFamily = requirements.filter(({ key }) => FAMILY_KEYS.includes(key));
  const ofArch = requirements.filter(({ key }) => key === LABEL.arch);
  const ofType = requirements.filter((each) => !ofFamily.includes(each) && !ofArch.includes(each));
  const arches = {
    amd64: selects(ofArch, { [LABEL.arch]: 'amd64' }),
    arm64: selects(ofArch, { [LABEL.arch]: 'arm64' }),
  };
  let family = '?';
  let familyMeets = false;
  return catalog.types.filter((type) => {
    if (!arches[type.arch]) return false;
    if (!type.name.startsWith(family)) {
      family = `${familyOf(type.name)}.`;
      familyMeets = ofFamily.length === 0 || selects(ofFamily, labelsOfType(type));
    }
    return familyMeets && (ofType.length === 0 || selects(ofType, labelsOfType(type)));
  });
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

function bestSubnets(catalog: Catalog, status: ClassStatus | undefined): Map<string, Subnet> {
  const all = status?.subnets ?? Object.keys(catalog.zones).map((zone): Subnet => ({ id: zone, zone }));
  const roomiestFirst = all.toSorted((a, b) => (b.freeAddresses ?? 0) - (a.freeAddresses ?? 0) || byText(a.id, b.id));
  const byZone = new Map<string, Subnet>();
  for (const subnet of roomiestFirst) getOrCreate(byZone, subnet.zone, () => subnet);
  return new Map(sortedEntries(byZone));
}

function isOpenKey(pool: Pool, key: string): boolean {
  return (
    !WELL_KNOWN_LABELS.has(key) &&
    !/^karpenter\.(sh|k8s\.aws)\//.test(key) &&
    labelValue(pool.labels, key) === undefined
  );
}

function boots(type: InstanceType, { amiFamily }: NodeClass, status: ClassStatus | undefined): boolean {
  return supportsFamily(type, amiFamily) && status?.architectures?.includes(type.arch) !== false;
}

function narrow(
  { view, catalog }: PlanInput,
  name: string,
  pool: Pool,
  nodeClass: NodeClass,
  status?: ClassStatus,
): PoolModel {
  const requirements = requirementsOf(pool);
  const ofSite = requirements.filter(({ key }) => !isTypeKey(key) && !isOpenKey(pool, key));
  const openLabels = new Map<string, Requirement[]>();
  for (const each of requirements) if (isOpenKey(pool, each.key)) append(openLabels, each.key, each);
  const allows = (zone: string, capacityType: CapacityType): boolean =>
    selects(ofSite, {
      ...commonLabels(view, { pool: name, capacityType, chosenLabels: {} }),
      ...placementLabels(catalog, zone),
    });
  const subnets = [...bestSubnets(catalog, status)].filter(([zone]) =>
    CapacityType.options.some((each) => allows(zone, each)),
  );
  const capacityTypes = CapacityType.options.filter((each) => subnets.some(([zone]) => allows(zone, each)));
  const ofType = requirements.filter(({ key }) => isTypeKey(key));
  const types = typesMeeting(catalog, ofType).filter((type) => boots(type, nodeClass, status));
  return {
    name,
    pool,
    nodeClass,
    types,
    subnets: new Map(subnets),
    capacityTypes,
    openLabels,
    architectures: status?.architectures,
  };
}

function siteProblem({ view, catalog }: PlanInput, model: PoolModel, status: ClassStatus | undefined): Obstacle {
  const { name, pool, nodeClass } = model;
  const zones = [...bestSubnets(catalog, status).keys()];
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
  const text = `EC2 sells no such type for ${nodeClass.amiFamily} as ${where}`;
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

function examine(
  input: PlanInput,
  name: string,
  pool: Pool,
  nodeClass?: NodeClass,
  status?: ClassStatus,
): PoolModel | BrokenPool {
  const broken = (code: Code, text: string, external: boolean): BrokenPool => {
    const source = poolSource(
      { name, pool },
      pool.kind === 'NodePool' ? 'spec.template.spec.nodeClassRef' : 'spec.providerRef',
    );
    return {
      name,
      pool,
      external,
      problem: { code, facts: [{ text: `class ${pool.nodeClass} of pool ${name} ${text}`, source }] },
    };
  };
  if (!nodeClass) {
    const unread = input.view.unreadable.get(`EC2NodeClass/${pool.nodeClass}`);
    return broken('pool-broken', unread ? `cannot be read: ${unread.problem}` : 'does not exist', false);
  }
  if (status?.problem) return broken('pool-broken', `cannot launch: ${status.problem}`, true);
  const model = narrow(input, name, pool, nodeClass, status);
  if (model.subnets.size === 0) {
    const problem = siteProblem(input, model, status);
    return { name, pool, problem, external: status?.subnets.length === 0 };
  }
  const problem = typeProblem(input, model) ?? labelProblem(model) ?? varietyProblem(model) ?? settingsProblem(model);
  return problem ? { name, pool, problem, external: false } : model;
}

const cachedModel = whileUnchanged<PoolModel | BrokenPool>();

/** Heaviest first, then by name. */
export function poolModels(input: PlanInput): (PoolModel | BrokenPool)[] {
  const { view, catalog, classStatus } = input;
  return sortedEntries(view.pool)
    .map(([name, pool]) => {
      const nodeClass = classOf(view, pool);
      const status = classStatus?.get(pool.nodeClass);
      const inputs = [name, nodeClass ?? view.unreadable, status, catalog];
      return cachedModel(pool, inputs, () => examine(input, name, pool, nodeClass, status));
    })
    .sort((a, b) => b.pool.weight - a.pool.weight);
}
