import { dynamoEventLog } from '../../functions/aws/event-log.ts';
import { setting } from '../../functions/runtime.ts';
import type { LogRecord } from '../../shared/ledger/events.ts';
import { fold } from '../../shared/ledger/evolve.ts';
import { emptyLedger, type Ledger } from '../../shared/ledger/state.ts';
import { decodeRecord } from '../../shared/ledger/stored.ts';
import type { EmbeddedAws } from '../aws/embedded.ts';

export interface LogReader {
  /** The fold of all that has been read. */
  readonly ledger: Ledger;
  readonly records: readonly LogRecord[];
  catchUp(): Promise<void>;
}

/** Follows the stored log from its first record, apart from the function that writes it. */
export function logReader(aws: EmbeddedAws): LogReader {
  const { env, clientConfig } = aws.asFunction('schedule');
  const storage = { tableName: setting(env, 'LOG_TABLE'), bucketName: setting(env, 'BUCKET') };
  const log = dynamoEventLog({ ...storage, cluster: setting(env, 'CLUSTER'), warn: () => {} }, clientConfig);
  const reader = {
    ledger: emptyLedger,
    records: [] as LogRecord[],
    async catchUp(): Promise<void> {
      for (const record of (await log.readAfter(reader.records.length)).map(decodeRecord)) {
        reader.records.push(record);
        reader.ledger = fold(reader.ledger, record);
      }
    },
  };
  return reader;
}
