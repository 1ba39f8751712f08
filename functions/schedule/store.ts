import type { LogRecord } from '../../shared/ledger/events.ts';
import { fold } from '../../shared/ledger/evolve.ts';
import { emptyLedger, type Ledger } from '../../shared/ledger/state.ts';
import { decodeRecord, decodeSnapshot, encodeRecord, encodeSnapshot } from '../../shared/ledger/stored.ts';
import type { EventLog } from './ports.ts';

/** A cold start reads at most this much of the log after the snapshot. */
const SNAPSHOT_AFTER = { records: 1000, characters: 4_000_000 };

export interface LedgerStore {
  /** The state at the head of the log. While the function is warm, it reads only the tail. */
  load(): Promise<Ledger>;
  /** Appends after what was last loaded. `state` is the fold that includes the record. False if another writer won. */
  append(record: LogRecord, state: Ledger): Promise<boolean>;
  snapshotIfDue(): Promise<void>;
}

interface Head {
  readonly state: Ledger;
  readonly position: number;
  readonly sinceSnapshot: typeof SNAPSHOT_AFTER;
}

function headAt(state: Ledger, position: number): Head {
  return { state, position, sinceSnapshot: { records: 0, characters: 0 } };
}

function advanced({ position, sinceSnapshot }: Head, text: string, state: Ledger): Head {
  const { records, characters } = sinceSnapshot;
  return {
    state,
    position: position + 1,
    sinceSnapshot: { records: records + 1, characters: characters + text.length },
  };
}

export function ledgerStore(log: EventLog): LedgerStore {
  let head = headAt(emptyLedger, 0);
  return {
    async load() {
      const stored = head.position === 0 ? await log.loadSnapshot() : undefined;
      if (stored) head = headAt(decodeSnapshot(stored.snapshot), stored.position);
      for (const text of await log.readAfter(head.position)) {
        head = advanced(head, text, fold(head.state, decodeRecord(text)));
      }
      return head.state;
    },
    async append(record, state) {
      if (record.events.length === 0) return true;
      const text = encodeRecord(record);
      const won = await log.append(head.position + 1, text);
      if (won) head = advanced(head, text, state);
      return won;
    },
    async snapshotIfDue() {
      const { records, characters } = head.sinceSnapshot;
      if (records < SNAPSHOT_AFTER.records && characters < SNAPSHOT_AFTER.characters) return;
      await log.saveSnapshot(head.position, encodeSnapshot(head.state));
      head = headAt(head.state, head.position);
    },
  };
}
