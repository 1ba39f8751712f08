import {
  CreateLaunchTemplateCommand,
  DescribeLaunchTemplatesCommand,
  type EC2Client,
  type LaunchTemplateBlockDeviceMappingRequest,
  type LaunchTemplateInstanceMetadataOptionsRequest,
  type RequestLaunchTemplateData,
  type Tag,
  type VolumeType,
} from '@aws-sdk/client-ec2';
import { disksOf } from '../../shared/catalog/capacity.ts';
import { contentHash } from '../../shared/model/hash.ts';
import type { Disk } from '../../shared/model/node-classes.ts';
import type { LaunchRequest } from '../../shared/protocol/launch.ts';
import { ignoring } from '../aws/errors.ts';
import type { ResolvedClass } from '../node-class/lookups.ts';
import { classTags } from './tags.ts';

/**
 * What all launches of a class share. The image and user data, which differ by type and by launch, go with the
 * `CreateFleet` call, so a class needs one template and a warm launch one call.
 */
export interface LaunchTemplate {
  readonly name: string;
  readonly data: RequestLaunchTemplateData;
  readonly tags: Tag[];
}

function mapping(disk: Disk): LaunchTemplateBlockDeviceMappingRequest {
  return {
    DeviceName: disk.deviceName,
    Ebs: {
      VolumeSize: disk.sizeBytes && Math.ceil(disk.sizeBytes / 2 ** 30),
      VolumeType: disk.volumeType as VolumeType | undefined,
      Iops: disk.iops,
      Throughput: disk.throughput,
      Encrypted: disk.encrypted ?? true,
      KmsKeyId: disk.kmsKeyId,
      SnapshotId: disk.snapshotId,
      DeleteOnTermination: disk.deleteOnTermination ?? true,
      VolumeInitializationRate: disk.volumeInitializationRate,
    },
  };
}

export function templateFor(request: LaunchRequest, resolved: ResolvedClass): LaunchTemplate {
  const { nodeClass } = request;
  const { cluster, instanceProfile, securityGroupIds } = resolved;
  const { metadataOptions: metadata, ipPrefixCount } = nodeClass;
  const tags = classTags(cluster.name, request);
  const ipv6 = ipPrefixCount ? { Ipv6PrefixCount: ipPrefixCount } : {};
  const addresses = cluster.ipv6
    ? { ...ipv6, Ipv6AddressCount: 1, PrimaryIpv6: true }
    : { Ipv4PrefixCount: ipPrefixCount || undefined };
  const disks = disksOf(nodeClass);
  const data: RequestLaunchTemplateData = {
    IamInstanceProfile: { Name: instanceProfile },
    BlockDeviceMappings: disks.length > 0 ? disks.map(mapping) : undefined,
    MetadataOptions: {
      HttpEndpoint: metadata.httpEndpoint,
      HttpProtocolIpv6: metadata.httpProtocolIPv6,
      HttpPutResponseHopLimit: metadata.httpPutResponseHopLimit,
      HttpTokens: metadata.httpTokens,
    } as LaunchTemplateInstanceMetadataOptionsRequest,
    Monitoring: { Enabled: nodeClass.detailedMonitoring ?? false },
    NetworkInterfaces: [
      {
        DeviceIndex: 0,
        Groups: securityGroupIds,
        AssociatePublicIpAddress: nodeClass.associatePublicIPAddress,
        DeleteOnTermination: true,
        ...addresses,
      },
    ],
    TagSpecifications: [{ ResourceType: 'network-interface', Tags: tags }],
  };
  // The tags name the cluster, so no two clusters share a hash.
  return { name: `joinery-${contentHash(data)}`, data, tags };
}

/** Reads first, since EC2 allows four times as many reads a second as writes. */
export async function ensureTemplate(ec2: EC2Client, { name, data, tags }: LaunchTemplate): Promise<void> {
  const { LaunchTemplates: found } = await ec2.send(
    new DescribeLaunchTemplatesCommand({ Filters: [{ Name: 'launch-template-name', Values: [name] }] }),
  );
  if (found?.some(({ LaunchTemplateName }) => LaunchTemplateName === name)) return;
  const create = new CreateLaunchTemplateCommand({
    LaunchTemplateName: name,
    LaunchTemplateData: data,
    TagSpecifications: [{ ResourceType: 'launch-template', Tags: tags }],
  });
  await ignoring(['InvalidLaunchTemplateName.AlreadyExistsException'], ec2.send(create));
}
