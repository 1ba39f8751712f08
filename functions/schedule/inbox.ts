import type { Logger } from '@aws-lambda-powertools/logger';
import type { SQSRecord } from 'aws-lambda';
import * as z from 'zod';
import { PROTOCOL_VERSION, unpackChanges } from '../../shared/protocol/batch.ts';
import { InboxMessage } from '../../shared/protocol/inbox.ts';

/** From this delivery on, messages are tried one at a time. It is well under the inbox's `maxReceiveCount`. */
const SUSPECT_FROM_DELIVERY = 4;
const MAX_RETRY_DELAY_SECONDS = 30;

export interface InboxPorts {
  step(messages: InboxMessage[]): Promise<void>;
  /** Moves a message to the queue of rejected ones. */
  reject(record: SQSRecord): Promise<void>;
  redeliverAfter(records: readonly SQSRecord[], seconds: number): Promise<void>;
  readonly logger: Pick<Logger, 'error' | 'warn'>;
}

const VersionedFacts = z.object({ batch: z.object({ version: z.number() }) });

function parse(body: string): InboxMessage {
  const value: unknown = JSON.parse(body);
  const version = VersionedFacts.safeParse(value).data?.batch.version ?? PROTOCOL_VERSION;
  if (version !== PROTOCOL_VERSION) {
    throw new Error(
      `The agent speaks protocol version ${version} and the control plane version ${PROTOCOL_VERSION}. ` +
        'Nothing scales until both run the same release.',
    );
  }
  const message = InboxMessage.parse(value);
  if (message.type === 'Facts') unpackChanges(message.batch.changes);
  return message;
}

async function reject(ports: InboxPorts, record: SQSRecord, why: string, error: unknown): Promise<void> {
  const problem = error instanceof z.ZodError ? z.prettifyError(error) : String(error);
  ports.logger.error(why, { messageId: record.messageId, problem });
  await ports.reject(record);
}

/** A message is poison if it fails on both sides of a step that works without it. An outage fails the tick too. */
async function stepOrReject(ports: InboxPorts, record: SQSRecord, message: InboxMessage): Promise<void> {
  try {
    return await ports.step([message]);
  } catch (error) {
    ports.logger.warn('A message failed by itself', { messageId: record.messageId, error });
  }
  await ports.step([{ type: 'Tick' }]);
  await ports.step([message]).catch((error) => reject(ports, record, 'Rejected a message that always fails', error));
}

async function consume(ports: InboxPorts, records: readonly SQSRecord[], suspect: boolean): Promise<void> {
  const parsed = new Map<SQSRecord, InboxMessage>();
  for (const record of records) {
    try {
      parsed.set(record, parse(record.body));
    } catch (error) {
      await reject(ports, record, 'Rejected a message that cannot be parsed', error);
    }
  }
  if (parsed.size === 0) return;
  if (!suspect) return ports.step([...parsed.values()]);
  for (const [record, message] of parsed) await stepOrReject(ports, record, message);
}

/** Throws if the batch must be delivered again. Every message is safe to repeat, so the batch fails as a whole. */
export async function consumeBatch(ports: InboxPorts, records: readonly SQSRecord[]): Promise<void> {
  const delivery = Math.max(...records.map(({ attributes }) => Number(attributes.ApproximateReceiveCount)));
  try {
    await consume(ports, records, delivery >= SUSPECT_FROM_DELIVERY);
  } catch (error) {
    // Nothing else reaches the cluster's function until these messages are visible again.
    await ports
      .redeliverAfter(records, Math.min(2 ** (delivery - 1), MAX_RETRY_DELAY_SECONDS))
      .catch((cause) => ports.logger.warn('The retry could not be brought forward', { error: cause }));
    throw error;
  }
}
