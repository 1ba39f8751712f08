import { hash, randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { type AttributeValue, DynamoDBClient, PutItemCommand, paginateQuery } from '@aws-sdk/client-dynamodb';
import { KEY_PREFIX, LOG_KEY } from '../../shared/protocol/wiring.ts';
import type { EventLog } from '../schedule/ports.ts';
import { s3Bucket } from './bucket.ts';
import { ignoring } from './errors.ts';
import { collect } from './pages.ts';
import { snapshotStore } from './snapshots.ts';

/** An item holds 400 KB, names and keys included. */
const MAX_INLINE_BYTES = 350_000;

type Item = Record<string, AttributeValue>;

export interface EventLogSettings {
  readonly cluster: string;
  readonly tableName: string;
  readonly bucketName: string;
  readonly warn: (message: string, detail: Record<string, unknown>) => void;
}

/** Records are gzipped items in DynamoDB. One that is too big for an item goes to S3, and its item names the object. */
export function dynamoEventLog(settings: EventLogSettings, clientConfig: object): EventLog {
  const { cluster, tableName } = settings;
  const client = new DynamoDBClient({ ...clientConfig });
  const bucket = s3Bucket(settings.bucketName, clientConfig);
  const writer = randomUUID();

  async function recordOf(item: Item, position: number): Promise<string> {
    const inPlace = item[LOG_KEY.sort]?.N === String(position);
    const bytes = item.objectKey?.S ? await bucket.get(item.objectKey.S) : item.body?.B;
    if (!inPlace || !bytes) throw new Error(`Record ${position} of the log of ${cluster} is missing.`);
    return gunzipSync(bytes).toString();
  }

  async function stored(body: Buffer, objectKey: string): Promise<Item> {
    if (body.length <= MAX_INLINE_BYTES) return { body: { B: body } };
    await bucket.put(objectKey, body);
    return { objectKey: { S: objectKey } };
  }

  return {
    ...snapshotStore(bucket, settings.warn),

    async readAfter(position) {
      const query = {
        TableName: tableName,
        KeyConditionExpression: `${LOG_KEY.partition} = :logName AND ${LOG_KEY.sort} > :after`,
        ExpressionAttributeValues: { ':logName': { S: cluster }, ':after': { N: String(position) } },
        ConsistentRead: true,
      };
      const items = await collect(paginateQuery({ client }, query), (page) => page.Items);
      return Promise.all(items.map((item, index) => recordOf(item, position + 1 + index)));
    },

    async append(position, record) {
      const body = gzipSync(record);
      // A write that answered with an error may have landed. Its retry, and no other write, has the same id.
      const writerId = `${writer}-${hash('sha256', body, 'hex').slice(0, 16)}`;
      const put = new PutItemCommand({
        TableName: tableName,
        Item: {
          [LOG_KEY.partition]: { S: cluster },
          [LOG_KEY.sort]: { N: String(position) },
          writerId: { S: writerId },
          ...(await stored(body, `${KEY_PREFIX.records}${position}-${writerId}.gz`)),
        },
        ConditionExpression: `attribute_not_exists(${LOG_KEY.sort}) OR writerId = :writerId`,
        ExpressionAttributeValues: { ':writerId': { S: writerId } },
      });
      return (await ignoring(['ConditionalCheckFailedException'], client.send(put))) !== undefined;
    },
  };
}
