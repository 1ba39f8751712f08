import { PricingClient, paginateGetProducts } from '@aws-sdk/client-pricing';
import * as z from 'zod';
import { collect } from '../aws/pages.ts';

/** The price list is served from a few Regions, each with the prices of all Regions in its partition. */
const ENDPOINTS: Readonly<Record<string, string>> = { ap: 'ap-south-1', eu: 'eu-central-1', cn: 'cn-northwest-1' };

const LINUX = { operatingSystem: 'Linux', preInstalledSw: 'NA', capacitystatus: 'Used', marketoption: 'OnDemand' };
const FAMILIES = [
  { tenancy: 'Shared', productFamily: 'Compute Instance' },
  { tenancy: 'Dedicated', productFamily: 'Compute Instance (bare metal)' },
];

const Dimension = z.object({ pricePerUnit: z.record(z.string(), z.string()) });
const Product = z.object({
  product: z.object({ attributes: z.object({ instanceType: z.string() }) }),
  terms: z.object({ OnDemand: z.record(z.string(), z.object({ priceDimensions: z.record(z.string(), Dimension) })) }),
});

/** Some products have no on-demand terms, or a price of zero. Neither can be bought. */
function priceIn(document: string): [string, number][] {
  const { data } = Product.safeParse(JSON.parse(document));
  if (!data) return [];
  const price = Object.values(data.terms.OnDemand)
    .flatMap(({ priceDimensions }) => Object.values(priceDimensions))
    .map(({ pricePerUnit }) => Number(pricePerUnit.USD ?? pricePerUnit.CNY))
    .find((amount) => amount > 0);
  return price ? [[data.product.attributes.instanceType, price]] : [];
}

/** Hourly Linux prices by instance type. */
export async function fetchOnDemandPrices(region: string, clientConfig: object): Promise<Record<string, number>> {
  const client = new PricingClient({ region: ENDPOINTS[region.slice(0, 2)] ?? 'us-east-1', ...clientConfig });
  const families = FAMILIES.map((family) => {
    const Filters = Object.entries({ regionCode: region, ...LINUX, ...family }).map(([Field, Value]) => ({
      Type: 'TERM_MATCH' as const,
      Field,
      Value,
    }));
    const pages = paginateGetProducts({ client, pageSize: 100 }, { ServiceCode: 'AmazonEC2', Filters });
    return collect(pages, (page): string[] | undefined => page.PriceList);
  });
  return Object.fromEntries((await Promise.all(families)).flat().map(String).flatMap(priceIn));
}
