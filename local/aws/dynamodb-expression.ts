import { AwsError, lookUp, NotModelledError } from './errors.ts';

/** As on the wire: one type tag, with binary values in base64. */
export type Attribute = Readonly<Record<string, unknown>>;
export type Item = Readonly<Record<string, Attribute>>;

export interface Placeholders {
  readonly ExpressionAttributeNames?: Readonly<Record<string, string>>;
  readonly ExpressionAttributeValues?: Item;
}

type Test = (item: Item) => boolean;
type Operand = (item: Item) => Attribute | undefined;

const COMPARATORS: Readonly<Record<string, (order: number) => boolean>> = {
  '=': (order) => order === 0,
  '<>': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

const FUNCTIONS: Readonly<Record<string, (...values: (Attribute | undefined)[]) => boolean>> = {
  attribute_exists: (value) => value !== undefined,
  attribute_not_exists: (value) => value === undefined,
  begins_with: (value, prefix) => typeof value?.S === 'string' && value.S.startsWith(String(prefix?.S)),
};

/** NaN when the two cannot be compared. */
export function compareAttributes(a: Attribute | undefined, b: Attribute | undefined): number {
  if (a?.N !== undefined && b?.N !== undefined) return Number(a.N) - Number(b.N);
  if (typeof a?.S === 'string' && typeof b?.S === 'string') {
    return a.S === b.S ? 0 : Buffer.compare(Buffer.from(a.S), Buffer.from(b.S));
  }
  return a !== undefined && JSON.stringify(a) === JSON.stringify(b) ? 0 : Number.NaN;
}

/** Comparisons, BETWEEN and three functions on top-level attributes, joined by AND and OR. */
export function compileCondition(expression: string, placeholders: Placeholders): Test {
  const { ExpressionAttributeNames: names = {}, ExpressionAttributeValues: values = {} } = placeholders;
  const tokens: string[] = expression.match(/[#:]?\w+|<>|<=|>=|\S/g) ?? [];
  const unused = [...Object.keys(names), ...Object.keys(values)].find((key) => !tokens.includes(key));
  if (unused) throw new AwsError('ValidationException', `${unused} is unused in expressions`);

  const take = (token: string): boolean => tokens[0]?.toUpperCase() === token && tokens.shift() !== undefined;
  const refuse = (): never => {
    throw new NotModelledError(`the expression "${expression}"`);
  };

  function operand(): Operand {
    const token = tokens.shift() ?? refuse();
    if (/^\w/.test(token)) return (item) => item[token];
    const [name, value] = [names[token], values[token]];
    if (name !== undefined) return (item) => item[name];
    if (value !== undefined) return () => value;
    throw new AwsError('ValidationException', `${token} is not defined`);
  }

  function call(): Test {
    const apply = lookUp('the function', FUNCTIONS, tokens.splice(0, 2)[0] ?? '');
    const operands = [operand()];
    while (take(',')) operands.push(operand());
    return take(')') ? (item) => apply(...operands.map((read) => read(item))) : refuse();
  }

  function comparison(left: Operand, comparator: string): Test {
    const holds = COMPARATORS[comparator] ?? refuse();
    const right = operand();
    return (item) => holds(compareAttributes(left(item), right(item)));
  }

  function term(): Test {
    if (take('(')) {
      const inner = anyOf();
      return take(')') ? inner : refuse();
    }
    if (tokens[1] === '(') return call();
    const left = operand();
    if (!take('BETWEEN')) return comparison(left, tokens.shift() ?? '');
    const above = comparison(left, '>=');
    const below = take('AND') ? comparison(left, '<=') : refuse();
    return (item) => above(item) && below(item);
  }

  function joined(word: string, part: () => Test): Test[] {
    const parts = [part()];
    while (take(word)) parts.push(part());
    return parts;
  }

  function allOf(): Test {
    const parts = joined('AND', term);
    return (item) => parts.every((test) => test(item));
  }

  function anyOf(): Test {
    const parts = joined('OR', allOf);
    return (item) => parts.some((test) => test(item));
  }

  const test = anyOf();
  return tokens.length === 0 ? test : refuse();
}
