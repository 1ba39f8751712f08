import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { queueUrlOf } from '../../local/aws/account.ts';
import type { HttpRequest, HttpResponse } from '../../local/aws/protocols.ts';

/** The SDK may follow a queue's URL, so no answer names a host other than this server. */
const SQS_ORIGIN = new URL(queueUrlOf('any')).origin;

interface InProcess {
  readonly requestHandler: { handle(request: HttpRequest): Promise<{ response: HttpResponse }> };
}

/** Serves the embedded AWS to another process, as the caller of `clientConfig`, until the test ends. Returns its URL. */
export async function loopbackAws(clientConfig: object): Promise<string> {
  const server = createServer(async (request, reply) => {
    const { response } = await (clientConfig as InProcess).requestHandler.handle({
      method: request.method ?? '',
      path: request.url ?? '',
      headers: request.headers as Record<string, string>,
      body: (await text(request)).replaceAll(url, SQS_ORIGIN),
    });
    reply
      .writeHead(response.statusCode, { ...response.headers, connection: 'close' })
      .end(String(response.body).replaceAll(SQS_ORIGIN, url));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return url;
}
