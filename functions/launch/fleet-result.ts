import { type CreateFleetResult, type EC2Client, paginateDescribeInstances } from '@aws-sdk/client-ec2';
import { TAG } from '../../shared/model/names.ts';
import type { FleetResult } from '../../shared/protocol/launch.ts';
import { collect } from '../aws/pages.ts';
import { shortened } from '../node-class/problem.ts';
import { PAGE_SIZE } from '../node-class/selectors.ts';
import type { Bootable } from './fleet-request.ts';

export function resultOf(
  { Instances = [], Errors = [] }: CreateFleetResult,
  choices: readonly Bootable[],
): FleetResult {
  return {
    instances: Instances.flatMap(({ InstanceIds = [], InstanceType, LaunchTemplateAndOverrides }) => {
      const instanceType = InstanceType ?? LaunchTemplateAndOverrides?.Overrides?.InstanceType ?? '';
      const imageId = choices.find(({ type }) => type.name === instanceType)?.imageId;
      return InstanceIds.map((instanceId) => ({ instanceId, instanceType, imageId }));
    }),
    errors: Errors.map(({ ErrorCode = 'Unknown', ErrorMessage = '', LaunchTemplateAndOverrides }) => ({
      code: ErrorCode,
      message: shortened(ErrorMessage),
      instanceType: LaunchTemplateAndOverrides?.Overrides?.InstanceType,
    })),
  };
}

/** The instances that an earlier attempt at this launch started, in any state. */
export async function instancesOfLaunch(
  client: EC2Client,
  cluster: string,
  launchId: string,
): Promise<FleetResult['instances']> {
  const Filters = [
    { Name: `tag:${TAG.cluster}`, Values: [cluster] },
    { Name: `tag:${TAG.launch}`, Values: [launchId] },
  ];
  const pages = paginateDescribeInstances({ client, pageSize: PAGE_SIZE }, { Filters });
  const reservations = await collect(pages, (page) => page.Reservations);
  return reservations
    .flatMap(({ Instances = [] }) => Instances)
    .flatMap(({ InstanceId: instanceId, InstanceType: instanceType, ImageId: imageId }) =>
      instanceId && instanceType ? { instanceId, instanceType, imageId } : [],
    );
}
