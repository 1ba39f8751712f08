import { App, type AppProps } from 'aws-cdk-lib';
import { BaseStack } from './base/stack.ts';
import { ClusterStack } from './cluster/stack.ts';
import type { Config } from './config.ts';
import type { CodeSource } from './function.ts';
import { BASE_STACK_NAME, clusterStackName } from './names.ts';

/** The feature flags are here and not in cdk.json, so that local runs get the templates that are deployed. */
export function newApp(props: AppProps = {}): App {
  return new App({ ...props, context: { '@aws-cdk/core:enablePartitionLiterals': true } });
}

export function addStacks(app: App, config: Config, options: { code: CodeSource; acceptAnyRole?: boolean }): void {
  const env = { account: config.account, region: config.region };
  const base = new BaseStack(app, BASE_STACK_NAME, { env, code: options.code, alarmEmail: config.alarmEmail });
  for (const cluster of config.clusters) {
    new ClusterStack(app, clusterStackName(cluster.name), { env, cluster, ...options }).addStackDependency(base);
  }
}
