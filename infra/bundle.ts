import { join } from 'node:path';
import { buildSync } from 'esbuild';

/** Writes `index.cjs`, with the SDK inside, so that what runs on Lambda is the version that the tests ran. */
export function bundleFunctions(directory: string): void {
  buildSync({
    entryPoints: [join(import.meta.dirname, '../functions/main.ts')],
    outfile: join(directory, 'index.cjs'),
    bundle: true,
    platform: 'node',
    target: 'node24',
    // The SDK's ES modules let esbuild drop the hundreds of EC2 commands that nothing calls.
    mainFields: ['module', 'main'],
    minifySyntax: true,
    logLevel: 'warning',
  });
}
