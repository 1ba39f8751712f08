import { EC2Client } from '@aws-sdk/client-ec2';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import type { SQSEvent, SQSRecord } from 'aws-lambda';
import { INTERRUPTION_DETAIL_TYPE, interruptionSource } from '../../shared/protocol/wiring.ts';
import { type BusEvent, putEvents } from '../aws/events.ts';
import { createLogger, type Environment, type Handler, lambdaHandler, type Runtime, setting } from '../runtime.ts';
import { type Notice, noticesIn } from './notices.ts';
import { clustersOf } from './owners.ts';

/** AWS's events name no tags. This finds each instance's cluster, and passes the news on under that cluster's source. */
export function interruptionFunction(env: Environment, runtime: Runtime): Handler {
  const logger = createLogger('interruption', runtime);
  const ec2 = new EC2Client({ ...runtime.clientConfig });
  const eventBridge = new EventBridgeClient({ ...runtime.clientConfig });
  const bus = setting(env, 'EVENT_BUS');

  function read({ body, messageId }: SQSRecord): Notice[] {
    try {
      return noticesIn(body);
    } catch (error) {
      logger.error('Dropped an event that cannot be read', { messageId, error });
      return [];
    }
  }

  return lambdaHandler(logger, async ({ Records }: SQSEvent) => {
    const notices = Records.flatMap(read);
    const instanceIds = notices.map(({ instanceId }) => instanceId);
    const clusters = await clustersOf(ec2, instanceIds);
    const events = notices.flatMap((detail): BusEvent[] => {
      const cluster = clusters.get(detail.instanceId);
      return cluster ? [{ source: interruptionSource(cluster), detailType: INTERRUPTION_DETAIL_TYPE, detail }] : [];
    });
    await putEvents(eventBridge, bus, events);
    if (events.length > 0) logger.info('Passed on interruptions', { events });
  });
}
