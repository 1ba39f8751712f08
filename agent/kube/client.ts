import type { RequestOptions } from 'node:https';
// The package's index loads a generated client for every API group. Only its kubeconfig reader is wanted.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { KubeApi } from './api.ts';
import { type Connection, inClusterConnection } from './connection.ts';
import { httpKubeApi } from './http-api.ts';

function kubeconfigConnection(path: string): Connection {
  const config = new KubeConfig();
  config.loadFromFile(path);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error(`${path}: current-context names no cluster`);
  return {
    server: cluster.server,
    async credentials() {
      const headers: { Authorization?: string } = {};
      const options: RequestOptions = { headers };
      await config.applyToHTTPSOptions(options);
      const { ca, cert, key, rejectUnauthorized = true, servername } = options;
      const tls = { ca, cert, key, rejectUnauthorized, ...(servername && { servername }) };
      return { tls, authorization: headers.Authorization };
    },
  };
}

/** The cluster of a kubeconfig's current context, or the one that this process runs in. */
export function kubeClient(kubeconfigPath?: string): KubeApi {
  return httpKubeApi(
    kubeconfigPath === undefined ? inClusterConnection(process.env) : kubeconfigConnection(kubeconfigPath),
  );
}
