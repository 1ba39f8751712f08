import { expect, test } from 'vitest';
import { factOf, problemWith, raw, warningsOf } from '../../support/reading.ts';
import { podSpec } from '../../support/rig-objects.ts';

const HOUR = 3_600_000;
const NOON = '2027-01-01T12:00:00Z';
const pool = (disruption?: object, metadata: object = {}, version = 'v1', template: object = {}): object =>
  raw(
    `karpenter.sh/${version}`,
    'NodePool',
    { spec: { template: { spec: { nodeClassRef: { name: 'c' }, ...template } }, disruption } },
    metadata,
  );
const provisioner = (spec: object): object =>
  raw('karpenter.sh/v1alpha5', 'Provisioner', { spec: { providerRef: { name: 'c' }, ...spec } });
const windowed = (budget: object, metadata: object = {}): object =>
  pool({ budgets: [{ nodes: '0', duration: '8h', ...budget }] }, metadata);
const paused = (scope: string): object => ({ annotations: { 'joinery.dev/pause': scope } });

test("a pool that says nothing gets Karpenter's defaults", () => {
  expect(factOf('pool', pool()).disruption).toEqual({
    consolidation: 'WhenEmptyOrUnderutilized',
    consolidateAfterMs: 0,
    expireAfterMs: 720 * HOUR,
    budgets: [{ nodes: 10, percent: true, reasons: [] }],
  });
});

test.each<[object, object]>([
  [
    pool({ consolidateAfter: 'Never' }, {}, 'v1', { expireAfter: 'Never', terminationGracePeriod: '1h' }),
    { consolidateAfterMs: null, expireAfterMs: null, terminationGraceMs: HOUR },
  ],
  [
    pool({ consolidationPolicy: 'WhenUnderutilized', expireAfter: '2h' }, {}, 'v1beta1'),
    { consolidation: 'WhenEmptyOrUnderutilized', expireAfterMs: 2 * HOUR },
  ],
  [provisioner({}), { consolidateAfterMs: null, expireAfterMs: null }],
  [
    provisioner({ consolidation: { enabled: true } }),
    { consolidation: 'WhenEmptyOrUnderutilized', consolidateAfterMs: 0 },
  ],
  [
    provisioner({ ttlSecondsAfterEmpty: 30, ttlSecondsUntilExpired: 3600 }),
    { consolidation: 'WhenEmpty', consolidateAfterMs: 30_000, expireAfterMs: HOUR },
  ],
])('every version of a pool gives its policy, without a warning (%#)', (object, policy) => {
  expect(factOf('pool', object).disruption).toMatchObject(policy);
  expect(warningsOf(object)).toEqual([]);
});

test.each<[object, string, string]>([
  [windowed({ schedule: '@daily' }), '0 0 * * *', 'UTC'],
  [windowed({ schedule: '5/15 9 ? * mon-fri', timeZone: 'Asia/Tokyo' }), '5-59/15 9 * * mon-fri', 'Asia/Tokyo'],
  [windowed({ schedule: 'CRON_TZ=Europe/Berlin 0 9 * * *' }), '0 9 * * *', 'Europe/Berlin'],
  [
    windowed({ schedule: '0 9 * * *' }, { annotations: { 'joinery.dev/time-zone': 'America/Lima' } }),
    '0 9 * * *',
    'America/Lima',
  ],
])('a window has five fields and a time zone (%#)', (object, cron, timeZone) => {
  expect(factOf('pool', object).disruption.budgets[0]?.window).toEqual({ cron, timeZone, durationMs: 8 * HOUR });
});

test.each<[object, string]>([
  [windowed({ schedule: '0 25 * * *' }), 'budgets[0].schedule: "0 25 * * *" is not a cron schedule'],
  [windowed({ schedule: '0 0 9 * * *' }), 'is not a cron schedule'],
  [windowed({ schedule: 'TZ=Mars @daily' }), 'budgets[0].schedule: "Mars" is not a time zone'],
  [windowed({ schedule: '@daily', duration: undefined }), 'budgets[0].duration: is required with a schedule'],
  [windowed({ schedule: '@daily', duration: '1d' }), 'budgets[0].duration: "1d" is not'],
  [windowed({}), 'budgets[0].schedule: is required with a duration'],
  [pool({}, { annotations: { 'joinery.dev/time-zone': 'Mars' } }), 'joinery.dev/time-zone: "Mars" is not a time zone'],
])('a bad window is refused (%#)', (object, problem) => {
  expect(problemWith(object)).toContain(problem);
});

test('a pause names who set it, and a mistyped one stops disruption', () => {
  const fieldsV1 = { 'f:metadata': { 'f:annotations': { 'f:joinery.dev/pause': {} } } };
  const managedFields = [
    { manager: 'helm', fieldsV1: {} },
    { manager: 'alice', fieldsV1 },
  ];
  expect(factOf('pool', pool({}, { ...paused('launches'), managedFields })).pause).toEqual({
    launches: true,
    disruption: false,
    by: 'alice',
  });
  expect(factOf('pool', pool({}, paused('true'))).pause).toMatchObject({ launches: false, disruption: true });
  expect(warningsOf(pool({}, paused('true')))).toHaveLength(1);
  const namespace = (name: string): object => raw('v1', 'Namespace', {}, { name, ...paused('all') });
  expect(factOf('namespace', namespace('kube-system')).pause).toMatchObject({ launches: true, disruption: true });
  expect(factOf('namespace', namespace('tenant')).pause).toBeUndefined();
});

test.each<[string, string | undefined, true | number | undefined]>([
  ['true', NOON, true],
  ['1h', NOON, Date.parse(NOON) + HOUR],
  ['1h', undefined, true],
  ['false', NOON, undefined],
])('do-not-disrupt: %s on a pod started at %s', (value, startTime, expected) => {
  const annotations = { 'karpenter.sh/do-not-disrupt': value, 'controller.kubernetes.io/pod-deletion-cost': '-5' };
  const pod = factOf('pod', raw('v1', 'Pod', { spec: podSpec({}), status: { startTime } }, { annotations }));
  expect([pod.doNotDisrupt, pod.deletionCost]).toEqual([expected, -5]);
});

test('a node gives its age, and the condition that has been bad the longest', () => {
  const conditions = [
    { type: 'Ready', status: 'Unknown', lastTransitionTime: '2027-01-01T13:00:00Z' },
    { type: 'KernelReady', status: 'False', lastTransitionTime: NOON },
    { type: 'DiskPressure', status: 'False', lastTransitionTime: '2027-01-01T11:00:00Z' },
  ];
  const metadata = { creationTimestamp: NOON, annotations: { 'joinery.dev/retirement': '{damaged' } };
  const { createdAtMs, unhealthy, retirement } = factOf(
    'node',
    raw('v1', 'Node', { status: { conditions } }, metadata),
  );
  const noon = Date.parse(NOON);
  expect([createdAtMs, unhealthy, retirement]).toEqual([noon, { condition: 'KernelReady', sinceMs: noon }, undefined]);
});

test.each<[object, number, true | undefined]>([
  [{}, 5, undefined],
  [{}, 6, true],
  [{ backoffLimit: 0 }, 0, true],
  [{ backoffLimitPerIndex: 0 }, 0, true],
  [{ backoffLimitPerIndex: 2 }, 9, undefined],
])('a Job with %j and %i failures is on its last try: %s', (spec, failed, lastTry) => {
  expect(factOf('owner', raw('batch/v1', 'Job', { spec, status: { failed } })).lastTry).toBe(lastTry);
});
