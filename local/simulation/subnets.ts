import type { KubeObject } from '../../agent/kube/api.ts';
import type { ClassStatus, Subnet } from '../../shared/model/node-classes.ts';

/** An id that the embedded EC2 does not have. */
const NO_SUBNET = 'subnet-00000000000000000';

/** The subnets that the manifests' statuses name, for the embedded EC2 to have. */
export function subnetsOf(classStatus: ReadonlyMap<string, ClassStatus>): Subnet[] {
  const all = [...classStatus.values()].flatMap(({ subnets }) => subnets);
  return [...new Map(all.map((subnet) => [subnet.id, subnet])).values()];
}

/** No account says what a selector finds, so a class whose status lists its subnets selects those by id. */
export function withKnownSubnets(object: KubeObject, classStatus: ReadonlyMap<string, ClassStatus>): KubeObject {
  const status = classStatus.get(object.metadata?.name ?? '');
  if (!status || !('spec' in object)) return object;
  const ids = status.subnets.length > 0 ? status.subnets.map(({ id }) => id) : [NO_SUBNET];
  const selecting = (selector: object): KubeObject =>
    Object.assign({}, object, { spec: Object.assign({}, object.spec, selector) });
  if (object.kind === 'EC2NodeClass') return selecting({ subnetSelectorTerms: ids.map((id) => ({ id })) });
  if (object.kind === 'AWSNodeTemplate') return selecting({ subnetSelector: { 'aws-ids': ids.join() } });
  return object;
}
