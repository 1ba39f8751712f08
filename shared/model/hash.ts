import { hash } from 'node:crypto';

function withSortedKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A short id that equal JSON values share, whatever the order of their keys. */
export function contentHash(value: unknown): string {
  return hash('sha256', JSON.stringify(value, withSortedKeys), 'hex').slice(0, 16);
}
