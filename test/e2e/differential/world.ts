import { builtInCatalog } from '../../../shared/catalog/built-in.ts';
import type { Catalog } from '../../../shared/model/catalog.ts';
import { LABEL } from '../../../shared/model/names.ts';
import { GP3, type Manifest } from '../../support/rig-objects.ts';

export const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
export const TYPES = ['m6a.large', 'm6a.2xlarge', 'm6g.xlarge'];
export const NAMESPACES = ['shop', 'batch', 'limited'];
export const TIER = 'example.com/tier';
export const TIERS = ['gold', 'silver'];

/** Few enough offerings that a pod without a place can be offered most of them. */
export const CATALOG: Catalog = {
  region: builtInCatalog().region,
  zones: Object.fromEntries(Object.entries(builtInCatalog().zones).filter(([zone]) => ZONES.includes(zone))),
  types: builtInCatalog()
    .types.filter(({ name }) => TYPES.includes(name))
    .map((type) => ({ ...type, zones: ZONES, prices: { 'on-demand': type.prices['on-demand'] } })),
};

/** The objects that all cases share. */
export const WORLD: Manifest[] = [
  ...NAMESPACES.map((name) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels: { team: name === 'shop' ? 'web' : 'data' } },
  })),
  {
    apiVersion: 'v1',
    kind: 'LimitRange',
    metadata: { name: 'defaults', namespace: 'limited' },
    spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '150m' }, default: { memory: '2Gi' } }] },
  },
  {
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'sandbox' },
    handler: 'sandbox',
    overhead: { podFixed: { cpu: '250m', memory: '120Mi' } },
    scheduling: { nodeSelector: { [LABEL.os]: 'linux' }, tolerations: [{ key: 'dedicated', operator: 'Exists' }] },
  },
  GP3,
  {
    ...GP3,
    metadata: { name: 'zonal' },
    allowedTopologies: [{ matchLabelExpressions: [{ key: 'topology.ebs.csi.aws.com/zone', values: ZONES.slice(1) }] }],
  },
];
