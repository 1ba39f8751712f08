import { NotModelledError } from './errors.ts';

export interface Pattern {
  readonly [field: string]: Pattern | readonly unknown[];
}

export interface InputTransformer {
  readonly InputPathsMap?: Readonly<Record<string, string>>;
  readonly InputTemplate: string;
}

function memberOf(value: unknown, key: string): unknown {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[key] : undefined;
}

function compileValue(wanted: unknown): (actual: unknown) => boolean {
  if (typeof wanted !== 'object' || wanted === null) return (actual) => actual === wanted;
  const [prefix, exists] = [memberOf(wanted, 'prefix'), memberOf(wanted, 'exists')];
  if (typeof prefix === 'string') return (actual) => typeof actual === 'string' && actual.startsWith(prefix);
  if (typeof exists === 'boolean') return (actual) => (actual !== undefined) === exists;
  throw new NotModelledError(`the event pattern ${JSON.stringify(wanted)}`);
}

export function compilePattern(pattern: Pattern | readonly unknown[]): (event: unknown) => boolean {
  if (Array.isArray(pattern)) {
    const choices = pattern.map(compileValue);
    return (value) => [value].flat().some((one) => choices.some((matches) => matches(one)));
  }
  if ('$or' in pattern) throw new NotModelledError('$or in an event pattern');
  const fields = Object.entries(pattern).map(([key, inner]) => ({ key, matches: compilePattern(inner as Pattern) }));
  return (value) => fields.every(({ key, matches }) => matches(memberOf(value, key)));
}

export function valueAt(path: string, event: object): unknown {
  if (!/^\$(\.[\w-]+)*$/.test(path)) throw new NotModelledError(`the path ${path}`);
  return path.split('.').slice(1).reduce(memberOf, event);
}

/** Inside a quoted string, EventBridge inserts a value bare and unescaped. Anywhere else it inserts JSON. */
export function transform({ InputPathsMap = {}, InputTemplate }: InputTransformer, event: object): string {
  const fill = (placeholder: string, quoted: boolean): string => {
    const path = InputPathsMap[placeholder.slice(1, -1)];
    if (path === undefined) throw new NotModelledError(`the placeholder ${placeholder}`);
    const value = valueAt(path, event);
    const json = JSON.stringify(value) ?? '';
    if (!quoted) return json;
    return typeof value === 'string' ? value : json.replaceAll('"', '');
  };
  return InputTemplate.replace(/"(?:[^"\\]|\\.)*"|<[\w.-]+>/g, (token) =>
    token.startsWith('"') ? token.replace(/<[\w.-]+>/g, (inner) => fill(inner, true)) : fill(token, false),
  );
}
