import { type Admission, NO_ADMISSION } from '../../shared/kubernetes/admission.ts';
import { describeProblem, InputError } from '../../shared/kubernetes/input-error.ts';
import { readObject } from '../../shared/kubernetes/read.ts';
import { FACT_SCHEMAS, type FactKind, type FactValue } from '../../shared/model/facts.ts';

/** The one fact of a kind that an object gives, checked against its published schema. */
export function factOf<Kind extends FactKind>(
  kind: Kind,
  object: object,
  admission: Admission = NO_ADMISSION,
): FactValue<Kind> {
  const change = readObject(object, admission).changes.find((found) => found.kind === kind);
  FACT_SCHEMAS[kind].parse(change?.value);
  return change?.value as FactValue<Kind>;
}

export function problemWith(object: object): string | undefined {
  try {
    readObject(object, NO_ADMISSION);
    return undefined;
  } catch (error) {
    if (error instanceof InputError) return describeProblem(error);
    throw error;
  }
}

export function warningsOf(object: object): string[] {
  return readObject(object, NO_ADMISSION).warnings.map(({ field, message }) => `${field}: ${message}`);
}

export function raw(apiVersion: string, kind: string, fields: object, metadata: object = {}): object {
  return { apiVersion, kind, metadata: { name: 'a', ...metadata }, ...fields };
}
