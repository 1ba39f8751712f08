import { SendMessageBatchCommand, SendMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { contentHash } from '../../shared/model/hash.ts';

const MAX_BATCH_ENTRIES = 10;
const MAX_BATCH_BYTES = 2 ** 20;

export function batchesOf(bodies: readonly string[]): string[][] {
  const batches: string[][] = [];
  let bytes = 0;
  for (const body of bodies) {
    const last = batches.at(-1);
    const size = Buffer.byteLength(body);
    bytes += size;
    if (last && last.length < MAX_BATCH_ENTRIES && bytes <= MAX_BATCH_BYTES) {
      last.push(body);
    } else {
      batches.push([body]);
      bytes = size;
    }
  }
  return batches;
}

/** Sends to a standard queue. Entries fail singly inside a 200, and any such failure throws. */
export async function sendAll(sqs: SQSClient, queueUrl: string, bodies: readonly string[]): Promise<void> {
  const answers = await Promise.all(
    batchesOf(bodies).map((batch) => {
      const entries = batch.map((body, index) => ({ Id: String(index), MessageBody: body }));
      return sqs.send(new SendMessageBatchCommand({ QueueUrl: queueUrl, Entries: entries }));
    }),
  );
  const [failure] = answers.flatMap((answer) => answer.Failed ?? []);
  if (failure) throw new Error(`SQS refused a message for ${queueUrl}: ${failure.Code}: ${failure.Message}`);
}

/** Sends to a FIFO queue, which drops a repeat of the id for five minutes. The id may be any text. */
export async function sendOnce(
  sqs: SQSClient,
  queueUrl: string,
  { id, group, body }: { id: string; group?: string; body: string },
): Promise<void> {
  const key = contentHash(id);
  await sqs.send(
    new SendMessageCommand({
      QueueUrl: queueUrl,
      MessageBody: body,
      MessageDeduplicationId: key,
      // Alone in its group, a message does not hide the others from someone who is reading the queue.
      MessageGroupId: group ?? key,
    }),
  );
}
