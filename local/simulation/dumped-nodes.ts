import type { KubeObject } from '../../agent/kube/api.ts';
import { LABEL } from '../../shared/model/names.ts';
import type { Node } from '../cluster/objects.ts';
import type { Machine } from '../machine.ts';

interface Handover {
  readonly objects: KubeObject[];
  readonly machines: Machine[];
}

/** Makes the input's nodes Joinery's own where they belong to one of its pools, each with an instance behind it. */
export function handOverNodes(objects: readonly KubeObject[]): Handover {
  const pools = objects.filter(({ kind }) => kind === 'NodePool' || kind === 'Provisioner');
  const names = new Set(pools.map(({ metadata }) => metadata?.name));
  const machines: Machine[] = [];
  const handOver = (node: Node): Node => {
    const { name, labels = {} } = node.metadata;
    const zone = labels[LABEL.zone] ?? '';
    const instanceId = `i-f${machines.length.toString(16).padStart(16, '0')}`;
    machines.push({
      instanceId,
      privateDnsName: name,
      instanceType: labels[LABEL.instanceType] ?? '',
      zone,
      capacityType: labels[LABEL.capacityType] === 'spot' ? 'spot' : 'on-demand',
      tags: {},
      userData: '',
    });
    const metadata = { ...node.metadata, labels: { ...labels, [LABEL.launch]: 'handed-over' } };
    return { ...node, metadata, spec: { ...node.spec, providerID: `aws:///${zone}/${instanceId}` } };
  };
  const isOurs = ({ kind, metadata }: KubeObject): boolean =>
    kind === 'Node' && names.has(metadata?.labels?.[LABEL.pool]);
  return { objects: objects.map((object) => (isOurs(object) ? handOver(object as Node) : object)), machines };
}
