import { gzipSync } from 'node:zlib';
import type { Logger } from '@aws-lambda-powertools/logger';
import { EC2Client, type InstanceTypeInfo } from '@aws-sdk/client-ec2';
import { CatalogError, catalogFromEc2 } from '../../shared/catalog/from-ec2.ts';
import type { Catalog } from '../../shared/model/catalog.ts';
import { CATALOG_KEY } from '../../shared/protocol/wiring.ts';
import { s3Bucket } from '../aws/bucket.ts';
import { createLogger, type Environment, type Handler, lambdaHandler, type Runtime, setting } from '../runtime.ts';
import { fetchInstanceTypes, fetchOfferings, fetchSpotPrices, fetchZones } from './ec2-facts.ts';
import { fetchOnDemandPrices } from './on-demand-prices.ts';

const REFRESH_AFTER_MS = 60 * 60_000;

/** One new type that EC2 describes in an unexpected way must not freeze the prices of all the others. */
function isReadable(type: InstanceTypeInfo, region: string, logger: Logger): boolean {
  try {
    catalogFromEc2({ region, instanceTypes: [type], offerings: {}, zones: {}, onDemandPrices: {}, spotPrices: {} });
    return true;
  } catch (error) {
    if (!(error instanceof CatalogError)) throw error;
    logger.warn('An instance type was left out', { problem: error.message });
    return false;
  }
}

async function fetchCatalog(region: string, clientConfig: object, logger: Logger): Promise<Catalog> {
  const ec2 = new EC2Client({ ...clientConfig });
  const zones = await fetchZones(ec2);
  const [described, offerings, spotPrices, onDemandPrices] = await Promise.all([
    fetchInstanceTypes(ec2),
    fetchOfferings(ec2),
    fetchSpotPrices(ec2, Object.keys(zones)),
    fetchOnDemandPrices(region, clientConfig),
  ]);
  const instanceTypes = described.filter((type) => isReadable(type, region, logger));
  const catalog = catalogFromEc2({ region, instanceTypes, offerings, zones, onDemandPrices, spotPrices });
  for (const capacityType of ['on-demand', 'spot'] as const) {
    if (!catalog.types.some((type) => type.zones.length > 0 && type.prices[capacityType])) {
      throw new Error(`AWS lists no ${capacityType} offering with a price in ${region}.`);
    }
  }
  return catalog;
}

/** Replaces the stored catalog when it is old. Any failure leaves the last good one in place. */
export function catalogFunction(env: Environment, runtime: Runtime): Handler {
  const logger = createLogger('catalog', runtime);
  const region = setting(env, 'REGION');
  const bucket = s3Bucket(setting(env, 'CATALOG_BUCKET'), runtime.clientConfig);
  return lambdaHandler(logger, async () => {
    const stored = await bucket.head(CATALOG_KEY);
    if (stored && Date.now() - stored.modifiedAtMs < REFRESH_AFTER_MS) return;
    const catalog = await fetchCatalog(region, runtime.clientConfig, logger);
    await bucket.put(CATALOG_KEY, gzipSync(JSON.stringify(catalog)));
    logger.info('Refreshed the catalog', { types: catalog.types.length });
  });
}
