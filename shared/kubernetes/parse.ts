import type * as z from 'zod';
import { fieldPath, InputError } from './input-error.ts';

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};
const MAX_QUOTED = 64;

export function quoted(text: unknown): string {
  if (typeof text === 'object') return 'this';
  return JSON.stringify(String(text).slice(0, MAX_QUOTED));
}

/** Only the value of an enumeration is quoted back, so that no stray secret reaches an error. */
function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is required';
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'invalid_value': {
      const allowed = issue.values.filter((value) => value !== '');
      return `${quoted(issue.input)} is not ${allowed.length > 1 ? 'one of ' : ''}${allowed.join(', ')}`;
    }
    case 'too_small':
      return issue.origin === 'number' ? `must be at least ${issue.minimum}` : 'must not be empty';
    case 'too_big':
      return issue.origin === 'array'
        ? `must have at most ${issue.maximum} entries`
        : `must be at most ${issue.maximum}`;
    case 'invalid_key':
      return issue.issues[0]?.message;
    default:
      return undefined;
  }
}

/** Throws the first mistake as an InputError. */
export function parseAs<Schema extends z.ZodType>(schema: Schema, value: unknown, object: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  // Parsing with options is slower, so the wording is left to a second pass.
  const issue = schema.safeParse(value, { error: wording }).error?.issues[0];
  throw new InputError({ object, field: fieldPath(issue?.path ?? []), message: issue?.message ?? 'is not valid' });
}

/** For a check in a schema: reports a mistake at a path below the checked value. */
export function refuse(context: z.core.ParsePayload, path: PropertyKey[], message: string): void {
  context.issues.push({ code: 'custom', input: context.value, path, message });
}
