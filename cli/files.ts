import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { getSystemErrorMap } from 'node:util';
import { InputError } from '../shared/kubernetes/input-error.ts';

export const STDIN = '-';
export const MIB = 2 ** 20;
const MAX_FILE_BYTES = 256 * MIB;

export function displayName(path: string): string {
  return path === STDIN ? 'standard input' : path;
}

/** Runs a file system call, and turns its failure into the user's mistake that it is. */
export async function onFile<Result>(path: string, call: () => Promise<Result>): Promise<Result> {
  try {
    return await call();
  } catch (error) {
    const { errno = 0, code } = error as NodeJS.ErrnoException;
    const message =
      code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? 'is not UTF-8 text' : getSystemErrorMap().get(errno)?.[1];
    throw message ? new InputError({ file: displayName(path), message }) : error;
  }
}

export function readText(path: string): Promise<string> {
  const checkSize = (bytes: number): void => {
    if (bytes <= MAX_FILE_BYTES) return;
    throw new InputError({ file: displayName(path), message: `is over the limit of ${MAX_FILE_BYTES / MIB} MiB` });
  };
  return onFile(path, async () => {
    if (path !== STDIN) checkSize((await stat(path)).size);
    const chunks: Buffer[] = [];
    let bytes = 0;
    // A pipe has no size to ask for, so it is counted as it comes.
    for await (const chunk of path === STDIN ? process.stdin : createReadStream(path, { highWaterMark: 4 * MIB })) {
      bytes += chunk.length;
      checkSize(bytes);
      chunks.push(chunk);
    }
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  });
}

export function parseJson(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const [problem, position] = (error as SyntaxError).message.split(
      /(?: in JSON)? at position (\d+)| is not valid JSON$/,
    );
    const field = position && `line ${text.slice(0, Number(position)).split('\n').length}`;
    throw new InputError({ file, field, message: `is not valid JSON: ${problem}` });
  }
}
