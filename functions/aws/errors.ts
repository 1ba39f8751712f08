/** Errors that come with a 4xx status, and yet say nothing about the request. */
const PASSING =
  /Throttl|RequestLimitExceeded|TooManyRequests|SlowDown|RequestTimeout|RequestExpired|ExpiredToken|IdempotentCallInProgress/;

/** Resolves to undefined when the call fails with one of the named errors. */
export async function ignoring<Result>(names: readonly string[], call: Promise<Result>): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof Error && names.includes(error.name)) return undefined;
    throw error;
  }
}

/** Whether AWS understood the request and said no, so that it did nothing and would say no again. */
export function isDefinitive(error: unknown): error is Error {
  if (!(error instanceof Error)) return false;
  // EC2 counts a lack of capacity as its own fault.
  if (/^Insufficient\w*Capacity$/.test(error.name)) return true;
  const status = (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode ?? 0;
  return status >= 400 && status < 500 && status !== 429 && !PASSING.test(error.name);
}
