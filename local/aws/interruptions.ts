import { AWS_EVENT } from '../../shared/protocol/aws-events.ts';
import type { InterruptionKind } from '../../shared/protocol/retire.ts';
import { ACCOUNT, REGION } from './account.ts';
import type { EventBridge } from './eventbridge.ts';
import type { Instances } from './instances.ts';
import type { World } from './world.ts';

const SPOT_NOTICE_MS = 2 * 60_000;
const MAINTENANCE_NOTICE_MS = 14 * 24 * 3_600_000;

function scheduledChange(instanceId: string, eventId: string): object {
  const eventTypeCode = 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED';
  return {
    eventArn: `arn:aws:health:${REGION}::event/EC2/${eventTypeCode}/${eventTypeCode}_${eventId}`,
    service: 'EC2',
    eventTypeCode,
    eventTypeCategory: 'scheduledChange',
    eventScopeCode: 'ACCOUNT_SPECIFIC',
    eventRegion: REGION,
    statusCode: 'upcoming',
    startTime: new Date(Date.now() + MAINTENANCE_NOTICE_MS).toUTCString(),
    eventDescription: [{ language: 'en_US', latestDescription: 'The instance is scheduled for retirement.' }],
    affectedEntities: [{ entityValue: instanceId }],
    affectedAccount: ACCOUNT,
  };
}

/** Does to an instance what AWS would, and says so on the default bus. */
export function interrupter(
  world: World,
  instances: Instances,
  eventBridge: EventBridge,
): (instanceId: string, kind: InterruptionKind) => void {
  return (instanceId, kind) => {
    const instance = instances.find(instanceId);
    switch (kind) {
      case 'spot-warning':
        instances.announce(instance, AWS_EVENT.spotWarning, { 'instance-action': 'terminate' });
        world.after(SPOT_NOTICE_MS, () => instances.shutDown(instance, 'terminated'));
        return;
      case 'rebalance':
        return instances.announce(instance, AWS_EVENT.rebalance, {});
      case 'scheduled-change':
        return eventBridge.emit('aws.health', AWS_EVENT.health, scheduledChange(instanceId, world.uuid()), [
          instanceId,
        ]);
      case 'stopped':
      case 'terminated':
        return instances.shutDown(instance, kind);
    }
  };
}
