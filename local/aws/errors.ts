/** An error that the real service would answer with. */
export class AwsError extends Error {
  readonly status: number;
  /** Members of the error's body besides its message. */
  readonly fields: object;

  constructor(code: string, message: string, status = 400, fields: object = {}) {
    super(message);
    this.name = code;
    this.status = status;
    this.fields = fields;
  }
}

/** Something that AWS may well support, and these services do not. It is never passed off as an answer from AWS. */
export class NotModelledError extends Error {
  constructor(what: string) {
    super(`embedded AWS does not model ${what}`);
    this.name = 'NotModelledError';
  }
}

/** A member that is ignored would make a test pass for the wrong reason. */
export function requireOnly(what: string, value: object, modelled: readonly string[]): void {
  const other = Object.keys(value).find((key) => !modelled.includes(key));
  if (other !== undefined) throw new NotModelledError(`${other} in ${what}`);
}

export function lookUp<T>(what: string, table: Readonly<Record<string, T>>, key: string): T {
  if (!Object.hasOwn(table, key)) throw new NotModelledError(`${what} ${key}`);
  return table[key] as T;
}
