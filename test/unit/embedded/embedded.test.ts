import { EventBridge } from '@aws-sdk/client-eventbridge';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { awsUplink } from '../../../agent/aws-uplink.ts';
import { synthesiseForLocal } from '../../../infra/templates.ts';
import { type EmbeddedAws, type EmbeddedOptions, embeddedAws } from '../../../local/aws/embedded.ts';
import type { Call } from '../../../local/aws/faults.ts';
import { virtualClock } from '../../../local/clock.ts';
import { builtInCatalog } from '../../../shared/catalog/built-in.ts';
import { NO_ADMISSION } from '../../../shared/kubernetes/admission.ts';
import { readObject } from '../../../shared/kubernetes/read.ts';
import { agentSource, type Batch, PROTOCOL_VERSION, pack } from '../../../shared/protocol/batch.ts';
import { decodeCommand } from '../../../shared/protocol/commands.ts';
import { NO_MACHINES, START_MS } from '../../support/embedded.ts';

const templates = synthesiseForLocal();
const anyTags = [{ tags: { any: 'thing' } }];

const nodeClass = (identity: object): object => ({
  apiVersion: 'karpenter.k8s.aws/v1',
  kind: 'EC2NodeClass',
  metadata: { name: 'default' },
  spec: {
    ...identity,
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    subnetSelectorTerms: anyTags,
    securityGroupSelectorTerms: anyTags,
  },
});

const POOL = {
  apiVersion: 'karpenter.sh/v1',
  kind: 'NodePool',
  metadata: { name: 'default' },
  spec: {
    template: {
      spec: { nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' }, requirements: [] },
    },
  },
};

const POD = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web', namespace: 'default', uid: 'web' },
  spec: { containers: [{ name: 'web', resources: { requests: { cpu: '1' } } }] },
  status: { phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] },
};

function listing(identity: object = { role: 'any-role' }): Batch {
  const changes = [nodeClass(identity), POOL, POD].flatMap((object) => readObject(object, NO_ADMISSION).changes);
  return {
    version: PROTOCOL_VERSION,
    epoch: 1,
    sequence: 1,
    listing: false,
    observedAtMs: Date.now(),
    changes: pack(changes),
  };
}

interface Run {
  readonly aws: EmbeddedAws;
  readonly uplink: ReturnType<typeof awsUplink>;
  advance(ms: number): Promise<void>;
}

async function running<T>(seed: number, options: Partial<EmbeddedOptions>, body: (run: Run) => Promise<T>): Promise<T> {
  const clock = virtualClock(START_MS);
  const aws = await embeddedAws({ catalog: builtInCatalog(), machines: NO_MACHINES, seed, templates, ...options });
  try {
    return await body({ aws, uplink: awsUplink(aws.uplinkSettings, aws.agentClientConfig), advance: clock.advance });
  } finally {
    clock.uninstall();
    aws.stop();
  }
}

test.each([{ role: 'any-role' }, { instanceProfile: 'any-profile' }])(
  'a pending pod gets an instance at once, with %j',
  (identity) =>
    running(1, {}, async ({ aws, uplink, advance }) => {
      await uplink.publish([listing(identity)]);
      await advance(0);
      expect([aws.functionErrors(), aws.failedDeliveries(), aws.rejectedMessages()]).toEqual([[], [], []]);
      expect(aws.instances()).toMatchObject([
        { launchedAtMs: START_MS, userData: expect.stringContaining('NodeConfig') },
      ]);
      const bodies = await uplink.receive(new AbortController().signal);
      expect(bodies.map((body) => decodeCommand(body).command)).toContainEqual(
        expect.objectContaining({ type: 'Acknowledge', through: 1 }),
      );
    }),
);

test('a run with faults is the same for the same seed, and differs for another', async () => {
  const trace = (seed: number): Promise<unknown[]> =>
    running(seed, { faults: { repeatAndReorder: true } }, async ({ aws, uplink, advance }) => {
      const calls: unknown[] = [];
      aws.observe(({ caller, operation }: Call) => calls.push([Date.now(), caller, operation]));
      await uplink.publish([listing()]);
      await advance(120_000);
      expect(aws.instances()).toHaveLength(1);
      return [calls, aws.instances()];
    });
  const first = await trace(1);
  expect(await trace(1)).toEqual(first);
  expect(await trace(2)).not.toEqual(first);
});

test('the agent is held to its synthesised role', () =>
  running(1, {}, async ({ aws: { agentClientConfig: config, uplinkSettings: settings } }) => {
    const foreign = {
      EventBusName: settings.eventBusName,
      Source: agentSource('other'),
      DetailType: 'Facts',
      Detail: '{}',
    };
    const denied = { name: 'AccessDenied' };
    await expect(new EventBridge(config).putEvents({ Entries: [foreign] })).rejects.toMatchObject({
      name: 'AccessDeniedException',
    });
    await expect(
      new SQS(config).sendMessage({ QueueUrl: settings.commandQueueUrl, MessageBody: 'a' }),
    ).rejects.toMatchObject(denied);
    await expect(
      new S3(config).putObject({ Bucket: settings.bucketName, Key: 'snapshots/a', Body: 'a' }),
    ).rejects.toMatchObject(denied);
  }));

test("during an outage the agent's calls fail, and its silence raises the alarm", () =>
  running(1, {}, async ({ aws, uplink, advance }) => {
    const silence = (): unknown => aws.alarms().find(({ metric }) => metric === 'AgentSilenceSeconds')?.state;
    await uplink.publish([listing()]);
    await advance(60_000);
    expect(silence()).toBe('OK');
    aws.faults.outage = true;
    const outcome = uplink.publish([listing()]).catch((error: unknown) => error);
    await advance(600_000);
    expect([await outcome, silence()]).toMatchObject([{ code: 'ECONNRESET' }, 'ALARM']);
  }));

test("the given cluster limits replace the stack's", () =>
  running(1, { clusterLimits: { dollarsPerHour: 0.0001 } }, async ({ aws, uplink, advance }) => {
    await uplink.publish([listing()]);
    await advance(60_000);
    expect([aws.instances(), aws.functionErrors()]).toEqual([[], []]);
  }));

test("a client that acts as a function has the function's role, and is not observed", () =>
  running(1, { faults: { kill: () => 'before' } }, async ({ aws }) => {
    const calls: Call[] = [];
    aws.observe((call) => calls.push(call));
    const client = new SQS(aws.asFunction('schedule').clientConfig);
    const QueueUrl = aws.uplinkSettings.commandQueueUrl;
    await client.sendMessage({ QueueUrl, MessageBody: 'a' });
    await expect(client.receiveMessage({ QueueUrl })).rejects.toMatchObject({ name: 'AccessDenied' });
    expect(calls).toEqual([]);
  }));
