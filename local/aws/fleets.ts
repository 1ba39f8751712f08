import type { Catalog, InstanceType } from '../../shared/model/catalog.ts';
import { contentHash } from '../../shared/model/hash.ts';
import type { CapacityType } from '../../shared/model/nodes.ts';
import { AwsError } from './errors.ts';
import { authorizeFleet, type Candidate, candidatesOf, type FleetRequest, tagsOn } from './fleet-request.ts';
import type { Instances } from './instances.ts';
import type { LaunchTemplates } from './launch-templates.ts';
import type { Operations } from './service.ts';
import type { SubnetState, Surroundings } from './surroundings.ts';
import type { World } from './world.ts';

export interface FleetCall {
  readonly atMs: number;
  readonly clientToken: string;
  readonly count: number;
  readonly instanceTypes: readonly string[];
  /** The token was known, so nothing was launched. */
  readonly repeated: boolean;
}

interface Parts {
  readonly catalog: Catalog;
  readonly surroundings: Surroundings;
  readonly templates: LaunchTemplates;
  readonly instances: Instances;
}

type Refusal = { readonly errorCode: string; readonly errorMessage: string };

const SUBNET_FULL: Refusal = {
  errorCode: 'InsufficientFreeAddressesInSubnet',
  errorMessage: 'There are not enough free addresses in the subnet to satisfy the requested number of instances.',
};

export class Fleets {
  readonly calls: FleetCall[] = [];
  readonly #byToken = new Map<string, { readonly requestHash: string; readonly answer: object }>();
  readonly #types: ReadonlyMap<string, InstanceType>;
  readonly #world: World;
  readonly #parts: Parts;

  constructor(world: World, parts: Parts) {
    this.#world = world;
    this.#parts = parts;
    this.#types = new Map(parts.catalog.types.map((type) => [type.name, type]));
  }

  readonly operations: Operations = {
    CreateFleet: (request: FleetRequest, caller) => {
      const candidates = candidatesOf(request, this.#parts.templates);
      authorizeFleet(this.#world.iam, caller, request, candidates);
      const earlier = this.#byToken.get(request.ClientToken);
      this.calls.push({
        atMs: Date.now(),
        clientToken: request.ClientToken,
        count: Number(request.TargetCapacitySpecification.TotalTargetCapacity),
        instanceTypes: candidates.map((candidate) => candidate.InstanceType),
        repeated: earlier !== undefined,
      });
      const requestHash = contentHash(request);
      if (earlier && earlier.requestHash !== requestHash) {
        throw new AwsError('IdempotentParameterMismatch', 'The client token was used with other parameters.');
      }
      const answer = earlier?.answer ?? this.#fill(request, candidates);
      this.#byToken.set(request.ClientToken, { requestHash, answer });
      return answer;
    },
  };

  /** The answer holds an error for each override that was tried in vain, even when a later one filled the fleet. */
  #fill(request: FleetRequest, candidates: readonly Candidate[]): object {
    const { TotalTargetCapacity, DefaultTargetCapacityType: capacityType } = request.TargetCapacitySpecification;
    const fleetInstanceSet: object[] = [];
    const errorSet: object[] = [];
    let missing = Number(TotalTargetCapacity);
    for (const candidate of this.#inOrder(request, candidates)) {
      if (missing === 0) break;
      const { InstanceType: instanceType, SubnetId: subnetId, ImageId: imageId, template, userData } = candidate;
      const subnet = this.#parts.surroundings.subnet(subnetId);
      const refusal = this.#refusal(candidate, subnet, capacityType);
      const about = {
        lifecycle: capacityType,
        launchTemplateAndOverrides: { overrides: { instanceType, subnetId, imageId, availabilityZone: subnet?.zone } },
      };
      if (subnet && !refusal && subnet.freeAddresses > 0) {
        const tags = tagsOn('instance', request, template);
        const spec = { instanceType, imageId, capacityType, userData, tags, clientToken: request.ClientToken };
        const length = Math.min(missing, subnet.freeAddresses);
        const instanceIds = Array.from({ length }, () => this.#parts.instances.launch(spec, subnet).instanceId);
        fleetInstanceSet.push({ ...about, instanceType, instanceIds });
        missing -= length;
      }
      if (missing > 0) errorSet.push({ ...about, ...(refusal ?? SUBNET_FULL) });
    }
    return { fleetId: `fleet-${this.#world.uuid()}`, fleetInstanceSet, errorSet };
  }

  /** By priority where the strategy heeds it, and otherwise by price. */
  #inOrder(request: FleetRequest, candidates: readonly Candidate[]): Candidate[] {
    const capacityType = request.TargetCapacitySpecification.DefaultTargetCapacityType;
    const options = capacityType === 'spot' ? request.SpotOptions : request.OnDemandOptions;
    const rank = (candidate: Candidate): number =>
      options?.AllocationStrategy?.endsWith('prioritized')
        ? Number(candidate.Priority ?? Number.MAX_VALUE)
        : (this.#types.get(candidate.InstanceType)?.prices[capacityType] ?? Number.MAX_VALUE);
    return candidates.toSorted((a, b) => rank(a) - rank(b));
  }

  #refusal(candidate: Candidate, subnet: SubnetState | undefined, capacityType: CapacityType): Refusal | undefined {
    const { InstanceType: instanceType, SubnetId, ImageId } = candidate;
    if (!subnet)
      return { errorCode: 'InvalidSubnetID.NotFound', errorMessage: `The subnet ${SubnetId} does not exist.` };
    const { zone } = subnet;
    const type = this.#types.get(instanceType);
    if (!type?.zones.includes(zone) || type.prices[capacityType] === undefined) {
      return {
        errorCode: 'Unsupported',
        errorMessage: `${instanceType} is not supported as ${capacityType} in ${zone}.`,
      };
    }
    if (this.#parts.surroundings.images.byId(ImageId)?.arch !== type.arch) {
      return { errorCode: 'InvalidParameterValue', errorMessage: `${ImageId} is not an image for ${type.arch}.` };
    }
    if (!this.#world.faults.stockOut?.({ instanceType, zone, capacityType })) return undefined;
    return {
      errorCode: 'InsufficientInstanceCapacity',
      errorMessage: `There is no ${instanceType} capacity in ${zone}.`,
    };
  }
}
