import { placementLabels, typeLabels } from '../../../shared/catalog/labels.ts';
import { EBS_DRIVER, LABEL } from '../../../shared/model/names.ts';
import { CLAIM_SPEC, daemonSet, type Manifest, nodeClass, readyNode } from '../../support/rig-objects.ts';
import { Dice } from './dice.ts';
import { APPS, nodeRequirement, nodeRules, podRules, taint } from './rules.ts';
import { CATALOG, NAMESPACES, TIER, TIERS, ZONES } from './world.ts';

const SMALL = ['50m', '0.1', '200m'];
const ANY_SIZE = ['100m', '400m', '0.6', '900m', '1', '1800m', '3', '7700m'];
/** Two DaemonSets on one host port can share no node, whatever is planned. */
const DAEMON_PORT_STEP = 100;

export function csiNode(name: string, count: number): Manifest {
  const drivers = [{ name: EBS_DRIVER, nodeID: name, allocatable: { count } }];
  return { apiVersion: 'storage.k8s.io/v1', kind: 'CSINode', metadata: { name }, spec: { drivers } };
}

function pool(dice: Dice, name: string): Manifest {
  const builtIn = dice.times(0, 2, () => nodeRequirement(dice)).filter(({ key }) => key !== TIER);
  const tier = dice.pick(['none', 'label', 'label', 'choice']);
  const spec = {
    nodeClassRef: { name: 'default' },
    requirements: [...builtIn, ...(tier === 'choice' ? [{ key: TIER, operator: 'In', values: TIERS }] : [])],
    taints: dice.maybe(0.2, () => [taint(dice)]),
  };
  const labels = tier === 'label' ? { [TIER]: dice.pick(TIERS) } : {};
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name },
    spec: { weight: dice.pick([undefined, 10]), template: { metadata: { labels }, spec } },
  };
}

function existingNode(dice: Dice, name: string): Manifest {
  const labels = {
    [LABEL.os]: 'linux',
    ...typeLabels(dice.pick(CATALOG.types)),
    ...placementLabels(CATALOG, dice.pick([...ZONES, ...ZONES, 'us-east-1d'])),
    ...dice.maybe(0.5, () => ({ [TIER]: dice.pick(TIERS) })),
  };
  const allocatable = { cpu: dice.pick(['1500m', '2', '4']), memory: '32Gi', pods: dice.pick(['6', '110']) };
  const taints = dice.maybe(0.2, () => [taint(dice)]) ?? [];
  const unschedulable = dice.chance(0.05);
  // No node controller runs here to taint a cordoned node.
  if (unschedulable) taints.push({ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' });
  return readyNode(name, allocatable, labels, { taints, unschedulable });
}

export function boundClaim(name: string, namespace: string, zone: string): Manifest[] {
  const { accessModes, storageClassName, resources } = CLAIM_SPEC;
  const nodeSelectorTerms = [{ matchExpressions: [{ key: LABEL.zone, operator: 'In', values: [zone] }] }];
  const volume = {
    accessModes,
    storageClassName,
    capacity: resources.requests,
    claimRef: { name, namespace },
    csi: { driver: EBS_DRIVER, volumeHandle: name },
    nodeAffinity: { required: { nodeSelectorTerms } },
  };
  const metadata = { name, namespace, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } };
  return [
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec: volume },
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: { ...CLAIM_SPEC, volumeName: name } },
  ];
}

function claim(dice: Dice, name: string, namespace: string, zone: string | undefined): Manifest[] {
  if (zone) return boundClaim(name, namespace, zone);
  const spec = { ...CLAIM_SPEC, storageClassName: dice.pick(['gp3', 'gp3', 'zonal']) };
  return [{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, namespace }, spec }];
}

export function volumesFor(claimNames: readonly string[]): object[] {
  return claimNames.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } }));
}

/** The pods of one workload, with their claims. Those with a node are residents, which no rule is checked for. */
function replicas(dice: Dice, prefix: string, app: string, node?: Manifest): Manifest[] {
  const namespace = dice.chance(0.7) ? 'shop' : dice.pick(NAMESPACES);
  const labels = { app, version: dice.pick(['1', '1', '2']) };
  const spec = { ...podRules(dice, app, node ? SMALL : ANY_SIZE), nodeName: node?.metadata.name };
  const volumeCount = dice.chance(0.85) ? 0 : dice.pick([1, 1, 1, 1, 1, 2, 2, node ? 2 : 13]);
  const bound = dice.chance(0.5);
  const count = node ? 1 : dice.between(1, volumeCount > 2 ? 2 : 4);
  return Array.from({ length: count }, (_, index) => {
    const name = `${prefix}-${index}`;
    const zone = node?.metadata.labels?.[LABEL.zone] ?? (bound ? dice.pick(ZONES) : undefined);
    const claimNames = Array.from({ length: volumeCount }, (_, volume) => `${name}-v${volume}`);
    const metadata = { name, generateName: `${prefix}-`, namespace, labels };
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...spec, volumes: volumesFor(claimNames) } };
    return [...claimNames.flatMap((claimName) => claim(dice, claimName, namespace, zone)), pod];
  }).flat();
}

/** A small cluster with pending pods. Every name that reaches the control plane starts with the seed. */
export function caseOf(seed: number): Manifest[] {
  const dice = new Dice(seed);
  const nodes = dice.times(0, 2, (index) => existingNode(dice, `s${seed}-old-${index}`));
  const objects = [
    nodeClass(),
    ...dice.times(1, 2, (index) => pool(dice, `pool-${index}`)),
    ...dice.times(0, dice.pick([0, 1, 2]), (index) =>
      daemonSet(`daemon-${index}`, nodeRules(dice, SMALL, index * DAEMON_PORT_STEP), dice.pick(NAMESPACES)),
    ),
    ...nodes.flatMap((node) => [
      node,
      csiNode(node.metadata.name, dice.between(1, 4)),
      ...dice.times(0, 2, (index) => replicas(dice, `${node.metadata.name}-r${index}`, dice.pick(APPS), node)).flat(),
    ]),
    ...APPS.slice(0, dice.between(1, 3)).flatMap((app) => replicas(dice, `s${seed}-${app}`, app)),
  ];
  return JSON.parse(JSON.stringify(objects));
}
