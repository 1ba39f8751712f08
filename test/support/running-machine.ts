import type { Machine } from '../../local/machine.ts';
import { TAG } from '../../shared/model/names.ts';

export function runningMachine(instanceId: string, cluster?: string): Machine {
  return {
    instanceId,
    privateDnsName: `${instanceId}.ec2.internal`,
    instanceType: 'm5.large',
    zone: 'us-east-1a',
    capacityType: 'spot',
    tags: cluster ? { [TAG.cluster]: cluster } : {},
    userData: '',
  };
}
