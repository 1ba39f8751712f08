import type {
  _InstanceType,
  CreateFleetRequest,
  FleetLaunchTemplateConfigRequest,
  FleetLaunchTemplateOverridesRequest,
} from '@aws-sdk/client-ec2';
import type { InstanceType } from '../../shared/model/catalog.ts';
import type { LaunchRequest } from '../../shared/protocol/launch.ts';
import type { ResolvedClass } from '../node-class/lookups.ts';
import { renderUserData } from '../user-data/render.ts';
import { kubeletFor, registrationLabels } from './node-settings.ts';
import { launchTags } from './tags.ts';

/** EC2 refuses big requests without stating a limit, and takes 50 configurations. The last alternatives give way. */
const MAX_TOTAL_USER_DATA_BYTES = 64 * 1024;
const MAX_CONFIGURATIONS = 50;

export interface Bootable {
  readonly type: InstanceType;
  readonly imageId: string;
}

/** Types whose kubelet settings are the same share their user data. */
function overridesByUserData(
  request: LaunchRequest,
  { cluster, ownUserData: own }: ResolvedClass,
  choices: readonly Bootable[],
): Map<string, FleetLaunchTemplateOverridesRequest[]> {
  const { nodeClass, taints } = request;
  const common = { cluster, own, taints, labels: registrationLabels(request) };
  const groups = new Map<string, FleetLaunchTemplateOverridesRequest[]>();
  let bytes = 0;
  for (const [rank, { type, imageId }] of choices.entries()) {
    const userData = renderUserData(nodeClass.amiFamily, {
      ...common,
      kubelet: kubeletFor(type, nodeClass),
      instanceStoreRaid: nodeClass.instanceStoreRaid && type.instanceStoreGB > 0,
    });
    const group = groups.get(userData) ?? [];
    if (group.length === 0) {
      bytes += Buffer.byteLength(userData);
      if (bytes > MAX_TOTAL_USER_DATA_BYTES || groups.size === MAX_CONFIGURATIONS) continue;
      groups.set(userData, group);
    }
    group.push({
      InstanceType: type.name as _InstanceType,
      SubnetId: request.subnetId,
      ImageId: imageId,
      Priority: rank,
    });
  }
  return groups;
}

/** The same arguments give the same request, as the client token requires. */
export function fleetRequest(
  request: LaunchRequest,
  resolved: ResolvedClass,
  templateName: string,
  choices: readonly Bootable[],
): CreateFleetRequest {
  const configs = [...overridesByUserData(request, resolved, choices)].map(
    ([userData, overrides]): FleetLaunchTemplateConfigRequest => ({
      LaunchTemplateSpecification: {
        LaunchTemplateName: templateName,
        Version: '$Latest',
        LaunchTemplateSpecificationUserData: Buffer.from(userData).toString('base64'),
      },
      Overrides: overrides,
    }),
  );
  const tags = launchTags(resolved.cluster.name, request);
  return {
    Type: 'instant',
    ClientToken: request.id,
    Context: request.nodeClass.context,
    LaunchTemplateConfigs: configs,
    TargetCapacitySpecification: {
      TotalTargetCapacity: request.count,
      DefaultTargetCapacityType: request.capacityType,
    },
    // On demand, the planner's order counts: it knows of price overlays, which `lowest-price` does not.
    ...(request.capacityType === 'spot'
      ? { SpotOptions: { AllocationStrategy: 'price-capacity-optimized' } }
      : { OnDemandOptions: { AllocationStrategy: 'prioritized' } }),
    TagSpecifications: (['fleet', 'instance', 'volume'] as const).map((kind) => ({ ResourceType: kind, Tags: tags })),
  };
}
