import { isDefinitive } from '../aws/errors.ts';

const MAX_MESSAGE_LENGTH = 500;

/** The class, as it is written, cannot launch. The message never quotes user data. */
export class ClassProblem extends Error {
  constructor(code: string, message: string) {
    super(message);
    this.name = `Joinery.${code}`;
  }
}

/** EC2's messages can end in a kilobyte of encoded detail, and a workflow's payload is limited. */
export function shortened(message: string): string {
  return message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}…` : message;
}

/** Describes an error that trying again will not mend, and throws any other. */
export function refusalOf(error: unknown): { code: string; message: string } {
  if (error instanceof ClassProblem || isDefinitive(error)) {
    return { code: error.name, message: shortened(error.message) };
  }
  throw error;
}
