import { type EC2Client, paginateDescribeInstances } from '@aws-sdk/client-ec2';
import { TAG } from '../../shared/model/names.ts';
import { CLUSTER_NAME } from '../../shared/protocol/wiring.ts';
import { chunksOf, collect } from '../aws/pages.ts';
import { PAGE_SIZE } from '../node-class/selectors.ts';

/** EC2 takes 200 filter values in a call. */
const IDS_PER_CALL = 190;

/** The cluster of each instance that has one. The ids go in a filter, because an unknown one would fail the call. */
export async function clustersOf(client: EC2Client, instanceIds: readonly string[]): Promise<Map<string, string>> {
  const clusters = new Map<string, string>();
  for (const ids of chunksOf([...new Set(instanceIds)], IDS_PER_CALL)) {
    const Filters = [
      { Name: 'instance-id', Values: ids },
      { Name: 'tag-key', Values: [TAG.cluster] },
    ];
    const pages = paginateDescribeInstances({ client, pageSize: PAGE_SIZE }, { Filters });
    const reservations = await collect(pages, (page) => page.Reservations);
    for (const { InstanceId, Tags } of reservations.flatMap(({ Instances = [] }) => Instances)) {
      const cluster = Tags?.find(({ Key }) => Key === TAG.cluster)?.Value ?? '';
      if (InstanceId && CLUSTER_NAME.test(cluster)) clusters.set(InstanceId, cluster);
    }
  }
  return clusters;
}
