import { GATE_TAINT, LABEL } from '../../shared/model/names.ts';
import type { NodeClass } from '../../shared/model/node-classes.ts';
import type { LaunchRequest } from '../../shared/protocol/launch.ts';

export function launchableClass(changes: Partial<NodeClass> = {}): NodeClass {
  const discovered = [{ tags: { 'karpenter.sh/discovery': 'local' } }];
  return {
    kind: 'EC2NodeClass',
    amiFamily: 'AL2023',
    amiTerms: [{ alias: 'al2023@latest' }],
    subnetTerms: discovered,
    securityGroupTerms: discovered,
    role: 'node',
    kubelet: {},
    disks: [],
    instanceStoreRaid: false,
    prefixDelegation: false,
    tags: {},
    metadataOptions: {
      httpEndpoint: 'enabled',
      httpProtocolIPv6: 'disabled',
      httpPutResponseHopLimit: 1,
      httpTokens: 'required',
    },
    ...changes,
  };
}

export function launchRequestIn(subnetId: string, changes: Partial<LaunchRequest> = {}): LaunchRequest {
  return {
    id: 'launch-1',
    count: 2,
    pool: 'general',
    className: 'default',
    nodeClass: launchableClass(),
    zone: 'us-east-1a',
    subnetId,
    capacityType: 'on-demand',
    instanceTypes: ['m5.large'],
    labels: { [LABEL.pool]: 'general' },
    taints: [GATE_TAINT],
    ...changes,
  };
}
