import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { DeleteMessageBatchCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { agentSource, BATCH_DETAIL_TYPE, type Batch } from '../shared/protocol/batch.ts';
import { KEY_PREFIX } from '../shared/protocol/wiring.ts';
import type { Uplink, UplinkSettings } from './uplink.ts';

const MAX_ENTRIES = 10;
/** PutEvents takes under 1 MB, of which the entries' other fields need a little. */
const MAX_REQUEST_LENGTH = 900_000;
const POLL_SECONDS = 20;
/** The SDK waits for ever by default. This outlasts a long poll. */
const TIMEOUTS = { connectionTimeout: 5_000, socketTimeout: (POLL_SECONDS + 10) * 1000 };

function inRequests(details: readonly string[]): string[][] {
  const requests: string[][] = [];
  let length = 0;
  for (const detail of details) {
    const open = requests.at(-1);
    if (open && open.length < MAX_ENTRIES && length + detail.length <= MAX_REQUEST_LENGTH) {
      open.push(detail);
      length += detail.length;
    } else {
      requests.push([detail]);
      length = detail.length;
    }
  }
  return requests;
}

export function awsUplink(settings: UplinkSettings, clientConfig: object = {}): Uplink {
  const config = { requestHandler: TIMEOUTS, ...clientConfig };
  const events = new EventBridgeClient(config);
  const sqs = new SQSClient(config);
  const s3 = new S3Client(config);
  const QueueUrl = settings.commandQueueUrl;
  const entry = {
    EventBusName: settings.eventBusName,
    Source: agentSource(settings.cluster),
    DetailType: BATCH_DETAIL_TYPE,
  };

  return {
    async publish(batches: readonly Batch[]) {
      for (const details of inRequests(batches.map((batch) => JSON.stringify(batch)))) {
        const answer = await events.send(
          new PutEventsCommand({ Entries: details.map((Detail) => ({ ...entry, Detail })) }),
        );
        const failed = answer.Entries?.find(({ ErrorCode }) => ErrorCode !== undefined);
        if (failed) throw new Error(`EventBridge refused a batch: ${failed.ErrorCode}: ${failed.ErrorMessage}`);
      }
    },

    async receive(abortSignal) {
      const { Messages = [] } = await sqs.send(
        new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: MAX_ENTRIES, WaitTimeSeconds: POLL_SECONDS }),
        { abortSignal },
      );
      if (Messages.length > 0) {
        const Entries = Messages.map(({ ReceiptHandle }, index) => ({ Id: `${index}`, ReceiptHandle }));
        // A message that is not deleted comes again, and commands are safe to repeat. So nothing waits for this.
        sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries })).catch(() => undefined);
      }
      return Messages.map(({ Body }) => Body ?? '');
    },

    async storeUserData(hash, text) {
      await s3.send(new PutObjectCommand({ Bucket: settings.bucketName, Key: KEY_PREFIX.userData + hash, Body: text }));
    },
  };
}
