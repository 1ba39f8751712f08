import {
  DescribeAvailabilityZonesCommand,
  type EC2Client,
  type InstanceTypeInfo,
  paginateDescribeInstanceTypeOfferings,
  paginateDescribeInstanceTypes,
  paginateDescribeSpotPriceHistory,
} from '@aws-sdk/client-ec2';
import { collect } from '../aws/pages.ts';

export function fetchInstanceTypes(client: EC2Client): Promise<InstanceTypeInfo[]> {
  return collect(paginateDescribeInstanceTypes({ client, pageSize: 100 }, {}), (page) => page.InstanceTypes);
}

/** Zone ids by name. Local and Wavelength Zones are left out, since they have prices of their own. */
export async function fetchZones(client: EC2Client): Promise<Record<string, string>> {
  const { AvailabilityZones: zones = [] } = await client.send(new DescribeAvailabilityZonesCommand({}));
  return Object.fromEntries(
    zones.flatMap(({ ZoneName, ZoneId, ZoneType = 'availability-zone' }) =>
      ZoneName && ZoneId && ZoneType === 'availability-zone' ? [[ZoneName, ZoneId]] : [],
    ),
  );
}

/** Zone names by instance type. */
export async function fetchOfferings(client: EC2Client): Promise<Record<string, string[]>> {
  const pages = paginateDescribeInstanceTypeOfferings(
    { client, pageSize: 1000 },
    { LocationType: 'availability-zone' },
  );
  const offerings: Record<string, string[]> = {};
  for (const { InstanceType: type, Location: zone } of await collect(pages, (page) => page.InstanceTypeOfferings)) {
    if (type && zone) offerings[type] = [...(offerings[type] ?? []), zone];
  }
  return offerings;
}

/** For each type, the mean of the current prices in the given zones. */
export async function fetchSpotPrices(client: EC2Client, zones: readonly string[]): Promise<Record<string, number>> {
  const query = { StartTime: new Date(Date.now()), ProductDescriptions: ['Linux/UNIX'] };
  const pages = paginateDescribeSpotPriceHistory({ client, pageSize: 1000 }, query);
  const history = await collect(pages, (page) => page.SpotPriceHistory);
  history.sort((a, b) => Number(a.Timestamp) - Number(b.Timestamp));
  const latest = new Map<string, Map<string, number>>();
  for (const { InstanceType: type, AvailabilityZone: zone = '', SpotPrice } of history) {
    const price = Number(SpotPrice);
    if (type && zones.includes(zone) && price > 0) latest.set(type, (latest.get(type) ?? new Map()).set(zone, price));
  }
  const mean = (prices: number[]): number => prices.reduce((sum, price) => sum + price) / prices.length;
  return Object.fromEntries([...latest].map(([type, byZone]) => [type, Number(mean([...byZone.values()]).toFixed(6))]));
}
