/** Remembers results by key, and forgets them all when `size` is reached. */
export function memo<Value>(size: number): (key: string, compute: () => Value) => Value {
  const results = new Map<string, Value>();
  return (key, compute) => {
    const known = results.get(key);
    if (known !== undefined) return known;
    if (results.size >= size) results.clear();
    const value = compute();
    results.set(key, value);
    return value;
  };
}
