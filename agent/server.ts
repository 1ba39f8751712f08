import { createServer, type Server } from 'node:http';
import { SECOND_MS } from '../shared/model/time.ts';
import type { Agent } from './agent.ts';
import { messageOf } from './log.ts';
import { metricsOf } from './report/metrics.ts';

interface Answer {
  readonly code: number;
  readonly body: string;
  readonly type?: string;
}

type Watched = Pick<Agent, 'status' | 'lastContactMs'>;

const CONTACT_MS = 30 * SECOND_MS;

async function answer(path: string | undefined, agent: Watched): Promise<Answer> {
  switch (path) {
    // A restart cures no outage of Kubernetes or AWS, so liveness asks only that the process answers.
    case '/healthz':
      return { code: 200, body: 'ok\n' };
    case '/readyz':
      return Date.now() - (agent.lastContactMs() ?? 0) < CONTACT_MS
        ? { code: 200, body: 'ok\n' }
        : { code: 503, body: 'cannot read the Lease\n' };
    case '/metrics': {
      const registry = metricsOf(agent.status(), Date.now());
      return { code: 200, body: await registry.metrics(), type: registry.contentType };
    }
    default:
      return { code: 404, body: 'not found\n' };
  }
}

/** Health probes and Prometheus metrics. */
export function statusServer(agent: Watched): Server {
  return createServer(async (request, response) => {
    const { code, body, type } = await answer(request.url?.split('?')[0], agent).catch(
      (error): Answer => ({ code: 500, body: `${messageOf(error)}\n` }),
    );
    response.writeHead(code, { 'content-type': type ?? 'text/plain' }).end(body);
  });
}
