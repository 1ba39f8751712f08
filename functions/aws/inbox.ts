import { SQSClient } from '@aws-sdk/client-sqs';
import type { InboxMessage } from '../../shared/protocol/inbox.ts';
import { INBOX_GROUP } from '../../shared/protocol/wiring.ts';
import { sendOnce } from './queue.ts';

/** Messages are told apart by the id of their cause, so that a new question gets its answer even if that is the same. */
export function inboxSender(url: string, clientConfig: object): (id: string, message: InboxMessage) => Promise<void> {
  const sqs = new SQSClient({ ...clientConfig });
  return (id, message) => sendOnce(sqs, url, { id, group: INBOX_GROUP, body: JSON.stringify(message) });
}
