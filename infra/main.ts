import { join } from 'node:path';
import { Code } from 'aws-cdk-lib/aws-lambda';
import { addStacks, newApp } from './app.ts';
import { bundleFunctions } from './bundle.ts';
import { ConfigError, loadConfig } from './config.ts';

try {
  const app = newApp();
  const config = loadConfig(app.node.getContext('config'));
  const bundle = join(app.outdir, 'functions');
  bundleFunctions(bundle);
  addStacks(app, config, { code: () => Code.fromAsset(bundle) });
  app.synth();
} catch (error) {
  if (!(error instanceof ConfigError)) throw error;
  console.error(error.message);
  process.exit(2);
}
