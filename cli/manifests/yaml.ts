import { FAILSAFE_SCHEMA, loadAll, Type, YAMLException } from 'js-yaml';
import { InputError } from '../../shared/kubernetes/input-error.ts';

const MAX_ALIASED_VALUES = 1_000_000;

function scalar(tag: string, resolve: (text: string) => boolean, construct?: (text: string) => unknown): Type {
  return new Type(`tag:yaml.org,2002:${tag}`, { kind: 'scalar', resolve: (text) => resolve(text ?? ''), construct });
}

/** `1.10` and `012345678901` would lose digits as numbers, so they stay text until a field's schema says what they are. */
const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar(
      'null',
      (text) => /^(|~|null|Null|NULL)$/.test(text),
      () => null,
    ),
    scalar(
      'bool',
      (text) => text === 'true' || text === 'false',
      (text) => text === 'true',
    ),
    scalar('int', (text) => /^(0|-?[1-9]\d{0,14})$/.test(text), Number),
    scalar('float', (text) => /^-?\d+\.\d+$/.test(text) && String(Number(text)) === text, Number),
    scalar('merge', (text) => text === '<<'),
  ],
  explicit: [scalar('binary', () => true), scalar('timestamp', () => true)],
});

/** How many values there are once aliases are expanded, found without expanding them. A loop counts as endless. */
function expandedSize(value: unknown, sizes: Map<object, number>): number {
  if (typeof value !== 'object' || value === null) return 1;
  let size = sizes.get(value);
  if (size !== undefined) return size;
  sizes.set(value, Number.POSITIVE_INFINITY);
  size = Object.values(value).reduce<number>((sum, member) => sum + expandedSize(member, sizes), 1);
  sizes.set(value, size);
  return size;
}

/** The value of each document. js-yaml reads a large dump in a fraction of the time and memory that `yaml` needs. */
export function parseYaml(text: string, file: string): unknown[] {
  const options = { schema, maxTotalMergeKeys: MAX_ALIASED_VALUES };
  try {
    const documents = loadAll(text, null, options);
    if (expandedSize(documents, new Map()) <= text.length + MAX_ALIASED_VALUES) return documents;
    throw new InputError({ file, message: `has aliases that expand to over ${MAX_ALIASED_VALUES} values` });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const field = error.mark && `line ${error.mark.line + 1}, column ${error.mark.column + 1}`;
    throw new InputError({ file, field, message: `is not valid YAML: ${error.reason}` });
  }
}
