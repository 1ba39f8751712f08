import { gunzipSync, gzipSync } from 'node:zlib';
import { KEY_PREFIX } from '../../shared/protocol/wiring.ts';
import type { EventLog } from '../schedule/ports.ts';
import type { Bucket } from './bucket.ts';

const SLOTS = [`${KEY_PREFIX.snapshots}a.gz`, `${KEY_PREFIX.snapshots}b.gz`] as const;

/**
 * Snapshots take turns in two objects. If the newer is damaged, the older one and a short stretch of the log
 * rebuild it; if both are, the whole log does.
 */
export function snapshotStore(
  bucket: Bucket,
  warn: (message: string, detail: Record<string, unknown>) => void,
): Pick<EventLog, 'loadSnapshot' | 'saveSnapshot'> {
  let newestKey: string | undefined;

  async function read(key: string): Promise<{ key: string; position: number; body: Buffer }[]> {
    const bytes = await bucket.get(key);
    if (!bytes) return [];
    try {
      const content = gunzipSync(bytes);
      const endOfLine = content.indexOf('\n');
      const position = Number(content.toString('utf8', 0, endOfLine));
      if (endOfLine < 1 || !Number.isSafeInteger(position)) throw new Error('It does not start with its position.');
      return [{ key, position, body: content.subarray(endOfLine + 1) }];
    } catch (error) {
      warn('A damaged snapshot was passed over', { key, error });
      return [];
    }
  }

  return {
    async loadSnapshot() {
      const [newest] = (await Promise.all(SLOTS.map(read))).flat().sort((a, b) => b.position - a.position);
      newestKey = newest?.key;
      return newest && { position: newest.position, snapshot: newest.body.toString() };
    },
    async saveSnapshot(position, snapshot) {
      const key = newestKey === SLOTS[0] ? SLOTS[1] : SLOTS[0];
      // The cluster waits while this runs, so speed matters more than size.
      await bucket.put(key, gzipSync(`${position}\n${snapshot}`, { level: 1 }));
      newestKey = key;
    },
  };
}
