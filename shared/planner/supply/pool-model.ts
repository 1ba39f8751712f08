import { supportsFamily } from '../../catalog/capacity.ts';
import { placementLabels } from '../../catalog/labels.ts';
import type { Catalog, InstanceType } from '../../model/catalog.ts';
import { append, byText, getOrCreate, sortedEntries, whileUnchanged } from '../../model/collections.ts';
import { type Requirement, selects } from '../../model/labels.ts';
import type { ClassStatus, NodeClass, Subnet } from '../../model/node-classes.ts';
import { CapacityType } from '../../model/nodes.ts';
import type { Pool } from '../../model/pools.ts';
import type { Code, Obstacle } from '../explain/fact.ts';
import { spellingHint } from '../explain/spelling.ts';
import { classOf, commonLabels } from '../node-model.ts';
import type { PlanInput } from '../types.ts';
import { offeringProblem, poolSource, siteProblem } from './pool-problems.ts';
import { isOpenKey, isTypeKey, requirementsOf, typesMeeting } from './pool-requirements.ts';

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

function bestSubnets(catalog: Catalog, status: ClassStatus | undefined): Map<string, Subnet> {
  const all = status?.subnets ?? Object.keys(catalog.zones).map((zone): Subnet => ({ id: zone, zone }));
  const roomiestFirst = all.toSorted((a, b) => (b.freeAddresses ?? 0) - (a.freeAddresses ?? 0) || byText(a.id, b.id));
  const byZone = new Map<string, Subnet>();
  for (const subnet of roomiestFirst) getOrCreate(byZone, subnet.zone, () => subnet);
  return new Map(sortedEntries(byZone));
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
    const missing = `does not exist${spellingHint(pool.nodeClass, input.view.nodeClass.keys())}`;
    return broken('pool-broken', unread ? `cannot be read: ${unread.problem}` : missing, false);
  }
  if (status?.problem) return broken('pool-broken', `cannot launch: ${status.problem}`, true);
  const model = narrow(input, name, pool, nodeClass, status);
  if (model.subnets.size === 0) {
    const problem = siteProblem(input, model, [...bestSubnets(input.catalog, status).keys()]);
    return { name, pool, problem, external: status?.subnets.length === 0 };
  }
  const problem = offeringProblem(input, model);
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
      const inputs = [name, nodeClass ?? view.unreadable, nodeClass ?? view.nodeClass, status, catalog];
      return cachedModel(pool, inputs, () => examine(input, name, pool, nodeClass, status));
    })
    .sort((a, b) => b.pool.weight - a.pool.weight);
}
