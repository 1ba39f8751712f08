import * as http from 'node:http';
import * as https from 'node:https';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { KubeError } from './api.ts';
import type { Connection, Credentials } from './connection.ts';

export interface Call {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body?: object;
  /** The call fails when no byte arrives for this long. */
  readonly idleMs: number;
  readonly signal?: AbortSignal;
}

/** Resolves with the body of a successful answer, still unread. */
export type Transport = (call: Call) => Promise<http.IncomingMessage>;

export class IdleError extends Error {}

interface Session {
  readonly credentials: Credentials;
  readonly agent: http.Agent;
}

const CREDENTIALS_LIFE_MS = 60_000;
/** Under the 90 s after which the API server closes an idle connection, so that no request races the close. */
const SPARE_SOCKET_LIFE_MS = 50_000;

async function refusal(response: http.IncomingMessage): Promise<KubeError> {
  const body = await text(response);
  const isStatus = response.headers['content-type']?.startsWith('application/json') === true;
  return new KubeError(response.statusCode ?? 0, isStatus ? JSON.parse(body).message : body.trim());
}

/** HTTP over a pool of kept-alive connections. */
export function transport(connection: Connection): Transport {
  const protocol = connection.server.startsWith('http:') ? http : https;
  const server = connection.server.replace(/\/$/, '');
  let last: Session | undefined;
  let session: Promise<Session> | undefined;
  let renewAtMs = 0;

  async function renew(): Promise<Session> {
    try {
      const credentials = await connection.credentials();
      const pool = isDeepStrictEqual(last?.credentials.tls, credentials.tls) ? last?.agent : undefined;
      const agent = pool ?? new protocol.Agent({ ...credentials.tls, keepAlive: true, timeout: SPARE_SOCKET_LIFE_MS });
      last = { credentials, agent };
      return last;
    } catch (error) {
      session = undefined;
      throw error;
    }
  }

  function send({ method, path, body, idleMs, signal }: Call, { agent, credentials }: Session) {
    const payload = body && JSON.stringify(body);
    const headers = {
      accept: 'application/json',
      'user-agent': 'joinery',
      ...(credentials.authorization && { authorization: credentials.authorization }),
      ...(payload && {
        'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
        // Node does not frame a DELETE's body by itself.
        'content-length': Buffer.byteLength(payload),
      }),
    };
    return new Promise<http.IncomingMessage>((resolve, reject) => {
      let response: http.IncomingMessage | undefined;
      const request = protocol.request(server + path, { method, headers, agent, signal, timeout: idleMs }, (answer) => {
        response = answer;
        resolve(answer);
      });
      request.on('timeout', () => (response ?? request).destroy(new IdleError(`${method} ${path} timed out`)));
      request.on('error', reject);
      request.end(payload);
    });
  }

  return async (call) => {
    if (session === undefined || Date.now() >= renewAtMs) {
      renewAtMs = Date.now() + CREDENTIALS_LIFE_MS;
      session = renew();
    }
    const response = await send(call, await session);
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    if (status === 401) session = undefined;
    throw await refusal(response);
  };
}
