import { isDeepStrictEqual } from 'node:util';

type Fields = Readonly<Record<string, unknown>>;

function isMap(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The JSON merge patch that turns `current` into `wanted`, or nothing when they agree. */
export function mergeDiff(current: Fields, wanted: Fields): Fields | undefined {
  const changes = Object.keys({ ...current, ...wanted }).flatMap((key): [string, unknown][] => {
    const [before, after] = [current[key], wanted[key]];
    if (isDeepStrictEqual(before, after)) return [];
    const change = isMap(before) && isMap(after) ? mergeDiff(before, after) : (after ?? null);
    return change === undefined ? [] : [[key, change]];
  });
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}
