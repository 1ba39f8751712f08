import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json, text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { awsUplink } from '../../../agent/aws-uplink.ts';
import type { KubeApi } from '../../../agent/kube/api.ts';
import type { Connection } from '../../../agent/kube/connection.ts';
import { httpKubeApi } from '../../../agent/kube/http-api.ts';
import { RESOURCES } from '../../../agent/kube/resources.ts';
import { IdleError, transport } from '../../../agent/kube/transport.ts';
import type { Uplink } from '../../../agent/uplink.ts';
import { type Batch, PROTOCOL_VERSION } from '../../../shared/protocol/batch.ts';

const NODE = { resource: RESOURCES.nodes, name: 'n1' };

async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function connect(listener: RequestListener, token: () => string = () => 'token'): Promise<Connection> {
  return { server: await serve(listener), credentials: async () => ({ tls: {}, authorization: token() }) };
}

async function watched(kube: KubeApi): Promise<unknown[]> {
  const names: unknown[] = [];
  await kube.watch(
    RESOURCES.nodes,
    '1',
    ({ object }) => names.push(object.metadata?.name),
    new AbortController().signal,
  );
  return names;
}

test("requests share a connection, and a DELETE's options arrive", async () => {
  const sockets = new Set<IncomingMessage['socket']>();
  const bodies: string[] = [];
  const kube = httpKubeApi(
    await connect(async (request, response) => {
      sockets.add(request.socket);
      bodies.push(await text(request));
      response.end('{}');
    }),
  );
  await kube.delete(NODE, { uid: 'ü' });
  await kube.get(NODE);
  expect([sockets.size, bodies]).toEqual([1, [expect.stringContaining('"preconditions":{"uid":"ü"}'), '']]);
});

test('a token that is refused is read again', async () => {
  const tokens = ['old', 'new'];
  const listener: RequestListener = ({ headers }, response) =>
    void response.writeHead(headers.authorization === 'new' ? 200 : 401).end('{}');
  const kube = httpKubeApi(await connect(listener, () => tokens.shift() ?? ''));
  await expect(kube.get(NODE)).rejects.toMatchObject({ status: 401 });
  await expect(kube.get(NODE)).resolves.toEqual({});
});

test('watch events are whole however the stream is cut into chunks', async () => {
  const lines = ['é', 'b'].map((name) => `${JSON.stringify({ type: 'ADDED', object: { metadata: { name } } })}\n`);
  const connection = await connect(async (_, response) => {
    for (const byte of Buffer.from(lines.join(''))) await new Promise((sent) => response.write(Buffer.of(byte), sent));
    response.end();
  });
  expect(await watched(httpKubeApi(connection))).toEqual(['é', 'b']);
});

test('an error inside a watch is thrown with its status', async () => {
  const line = JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old resource version' } });
  const connection = await connect((_, response) => response.end(`${line}\n`));
  await expect(watched(httpKubeApi(connection))).rejects.toMatchObject({ status: 410 });
});

test('a stream that goes silent is given up', async () => {
  const send = transport(await connect((_, response) => response.write('{')));
  await expect(send({ method: 'GET', path: '/', idleMs: 50 }).then(text)).rejects.toThrow(IdleError);
});

async function uplinkTo(answer: (entries: unknown[]) => object): Promise<Uplink> {
  const endpoint = await serve(async (request, response) => {
    const { Entries } = (await json(request)) as { Entries: unknown[] };
    response.end(JSON.stringify(answer(Entries)));
  });
  const settings = { cluster: 'shop', eventBusName: 'bus', commandQueueUrl: `${endpoint}/queue`, bucketName: 'bucket' };
  return awsUplink(settings, {
    endpoint,
    region: 'us-east-1',
    credentials: { accessKeyId: 'a', secretAccessKey: 'b' },
  });
}

function batches(count: number, length: number): Batch[] {
  const header = { version: PROTOCOL_VERSION, epoch: 1, listing: false, observedAtMs: 0 } as const;
  return Array.from({ length: count }, (_, index) => ({ ...header, sequence: index + 1, changes: 'x'.repeat(length) }));
}

test("batches go out within PutEvents' limits on count and size", async () => {
  const counts: number[] = [];
  const uplink = await uplinkTo((entries) => {
    counts.push(entries.length);
    return {};
  });
  await uplink.publish(batches(12, 10));
  await uplink.publish(batches(5, 240_000));
  expect(counts).toEqual([10, 2, 3, 2]);
});

test('an entry that fails inside a successful answer is an error', async () => {
  const uplink = await uplinkTo(() => ({ FailedEntryCount: 1, Entries: [{ ErrorCode: 'ThrottlingException' }] }));
  await expect(uplink.publish(batches(1, 10))).rejects.toThrow('ThrottlingException');
});
