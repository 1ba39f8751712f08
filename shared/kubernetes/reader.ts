import type * as z from 'zod';
import type { FactChange } from '../model/facts.ts';
import type { Admission } from './admission.ts';
import type { InputWarning } from './input-error.ts';

export interface UserData {
  readonly hash: string;
  readonly text: string;
}

export interface Reading {
  readonly changes: FactChange[];
  readonly warnings: InputWarning[];
  readonly userData?: UserData;
}

export interface ReadContext {
  /** `Kind/namespace/name`, or `Kind/name`. */
  readonly object: string;
  readonly admission: Admission;
  readonly warn: (field: string, message: string) => void;
  readonly keepUserData: (userData: UserData) => void;
}

/** How one kind becomes facts. */
export interface Reader<Parsed = unknown> {
  readonly scope: 'namespace' | 'cluster';
  readonly schema: z.ZodType<Parsed>;
  /** The schema lists every field of `spec`, so any other is reported. */
  readonly complete?: boolean;
  read(parsed: Parsed, context: ReadContext): FactChange[];
}

export function reader<Parsed>(definition: Reader<Parsed>): Reader<Parsed> {
  return definition;
}
