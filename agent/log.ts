export interface LogLine {
  readonly level: 'info' | 'warn' | 'error';
  readonly message: string;
  readonly [detail: string]: unknown;
}

export type Log = (line: LogLine) => void;

export function messageOf(error: unknown): string {
  // A failed connection to a host with several addresses has an empty message.
  return (error instanceof Error && error.message) || String(error);
}
