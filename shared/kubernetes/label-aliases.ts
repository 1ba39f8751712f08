import { LABEL } from '../model/names.ts';

const CANONICAL = new Map<string, string>([
  ['beta.kubernetes.io/arch', LABEL.arch],
  ['beta.kubernetes.io/os', LABEL.os],
  ['beta.kubernetes.io/instance-type', LABEL.instanceType],
  ['failure-domain.beta.kubernetes.io/zone', LABEL.zone],
  ['failure-domain.beta.kubernetes.io/region', LABEL.region],
  ['topology.ebs.csi.aws.com/zone', LABEL.zone],
]);

export function canonicalLabel(key: string): string {
  return CANONICAL.get(key) ?? key;
}
