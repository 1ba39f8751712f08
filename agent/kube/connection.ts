import { readFileSync } from 'node:fs';
import type { AgentOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';

/** Where the API server is, and how to prove who we are. */
export interface Connection {
  readonly server: string;
  /** Asked again every minute and after a 401, because tokens and certificates rotate. */
  credentials(): Promise<Credentials>;
}

export interface Credentials {
  readonly tls: Pick<AgentOptions, 'ca' | 'cert' | 'key' | 'rejectUnauthorized' | 'servername'>;
  readonly authorization?: string;
}

const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The connection that the kubelet gives every pod. */
export function inClusterConnection(env: NodeJS.ProcessEnv): Connection {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) {
    throw new Error('not running in a cluster: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set');
  }
  const read = (file: string): string =>
    readFileSync(join(env.JOINERY_SERVICE_ACCOUNT_DIR ?? SERVICE_ACCOUNT_DIR, file), 'utf8');
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    credentials: async () => ({ tls: { ca: read('ca.crt') }, authorization: `Bearer ${read('token').trim()}` }),
  };
}
