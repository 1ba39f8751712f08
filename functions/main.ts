import { FUNCTIONS } from './registry.ts';
import { setting } from './runtime.ts';

const name = setting(process.env, 'JOINERY_FUNCTION');
const start = FUNCTIONS[name];
if (!start) throw new Error(`JOINERY_FUNCTION names no function: ${name}`);

// By default the SDK waits for ever, so one dead connection would use up the whole invocation.
const requestHandler = {
  connectionTimeout: 3_000,
  requestTimeout: name === 'schedule' ? 15_000 : 35_000,
  throwOnRequestTimeout: true,
};

export const handler = start(process.env, { clientConfig: { requestHandler } });
