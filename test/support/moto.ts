import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

const REQUIREMENT = 'moto[server]~=5.2.7';
const HOME = join(import.meta.dirname, '../../.cache/moto');
const SERVER = join(HOME, 'bin/moto_server');

export interface Moto {
  readonly clientConfig: object;
  stop(): Promise<void>;
}

/** Starts the third-party AWS emulator on a free loopback port. The first run installs it with pip. */
export async function startMoto(): Promise<Moto> {
  if (!existsSync(SERVER)) {
    execFileSync('python3', ['-m', 'venv', HOME]);
    execFileSync(join(HOME, 'bin/pip'), ['install', '--quiet', REQUIREMENT]);
  }
  const server = spawn(SERVER, ['-H', '127.0.0.1', '-p', '0'], { stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(server, 'exit');
  const endpoint = await new Promise<string>((resolve, reject) => {
    let output = '';
    server.stderr.on('data', (chunk) => {
      output += chunk;
      const address = /Running on (http:\/\/127\.0\.0\.1:\d+)\D/.exec(output)?.[1];
      if (address) resolve(address);
    });
    exited.then(() => reject(new Error(`moto ended:\n${output}`)), reject);
  });
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  return {
    clientConfig: { endpoint, credentials, region: 'us-east-1', forcePathStyle: true },
    async stop() {
      server.kill();
      await exited;
    },
  };
}
