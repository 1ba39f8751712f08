import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Admission, admitPodSpec, NO_ADMISSION } from '../../../shared/kubernetes/admission.ts';
import { shapeOf } from '../../../shared/kubernetes/pod-shape.ts';
import { readObject } from '../../../shared/kubernetes/read.ts';
import { contentHash } from '../../../shared/model/hash.ts';
import { factOf, problemWith, raw } from '../../support/reading.ts';

const GI = 2 ** 30;
const cpu = (amount: string, extra: object = {}): object => ({
  name: 'c',
  resources: { requests: { cpu: amount } },
  ...extra,
});
const sidecar = (amount: string): object => cpu(amount, { restartPolicy: 'Always' });
const pod = (spec: object = {}, metadata: object = {}, status?: object): object =>
  raw('v1', 'Pod', { spec: { containers: [{ name: 'c' }], ...spec }, status }, metadata);
const ownedBy = (kind: string, name: string): object => ({ ownerReferences: [{ kind, name, controller: true }] });

const admission: Admission = {
  limitRanges: [
    raw('v1', 'LimitRange', {
      spec: { limits: [{ type: 'Container', max: { memory: '1Gi' }, defaultRequest: { cpu: '200m' } }] },
    }),
    raw('v1', 'LimitRange', { spec: { limits: 'broken' } }, { name: 'broken' }),
  ],
  runtimeClasses: [
    raw('node.k8s.io/v1', 'RuntimeClass', {
      overhead: { podFixed: { cpu: '250m' } },
      scheduling: { nodeSelector: { sandbox: 'yes' }, tolerations: [{ key: 'sandbox', operator: 'Exists' }] },
    }),
  ],
  priorityClasses: [
    raw('scheduling.k8s.io/v1', 'PriorityClass', { value: 1000 }),
    raw('scheduling.k8s.io/v1', 'PriorityClass', { value: 5, globalDefault: true }, { name: 'usual' }),
  ],
};

describe('requests', () => {
  test.each<[string, object, object]>([
    ['containers add up', { containers: [cpu('1'), cpu('500m')] }, { cpu: 1500 }],
    ['a limit stands in for a request', { containers: [{ resources: { limits: { memory: '1Gi' } } }] }, { memory: GI }],
    [
      'a zero request beats the limit',
      { containers: [{ resources: { requests: { cpu: 0 }, limits: { cpu: 2 } } }] },
      {},
    ],
    [
      'the largest init container counts',
      { containers: [cpu('1')], initContainers: [cpu('3'), cpu('2')] },
      { cpu: 3000 },
    ],
    ['sidecars run beside containers', { containers: [cpu('1')], initContainers: [sidecar('1')] }, { cpu: 2000 }],
    ['earlier sidecars run beside init', { initContainers: [sidecar('1'), cpu('3'), sidecar('2')] }, { cpu: 4000 }],
    ['overhead is added', { containers: [cpu('1')], overhead: { cpu: '100m' } }, { cpu: 1100 }],
    ['pod-level requests win', { containers: [cpu('1')], resources: { requests: { cpu: 4 } } }, { cpu: 4000 }],
    [
      'a pod-level limit counts only where no container asks',
      { containers: [cpu('1')], resources: { limits: { cpu: 4, memory: '1Gi' } } },
      { cpu: 1000, memory: GI },
    ],
  ])('%s', (_, spec, requests) => {
    expect(factOf('shape', pod(spec)).requests).toEqual(requests);
  });

  test.each([
    ['growing', '3', undefined, 3000],
    ['shrinking', '1', undefined, 2000],
    ['growing beyond its node', '64', 'Infeasible', 2000],
  ])('a pod that is %s', (_, wanted, reason, counted) => {
    const containerStatuses = [{ name: 'c', resources: { requests: { cpu: '2' } } }];
    const status = { phase: 'Running', containerStatuses, conditions: [{ type: 'PodResizePending', reason }] };
    expect(factOf('shape', pod({ containers: [cpu(wanted)] }, {}, status)).requests).toEqual({ cpu: counted });
  });
});

describe('admission', () => {
  test('a LimitRange fills in templates of its namespace, and leaves live pods alone', () => {
    expect(factOf('shape', pod(), admission).requests).toEqual({ cpu: 200, memory: GI });
    expect(factOf('shape', pod({}, {}, {}), admission).requests).toEqual({ cpu: 200, memory: GI });
    expect(factOf('shape', pod({}, { namespace: 'other' }), admission).requests).toEqual({});
    expect(factOf('shape', pod({}, { uid: 'u' }), admission).requests).toEqual({});
  });

  test("a container's own limit comes before the default request", () => {
    const spec = { containers: [{ resources: { limits: { cpu: 2 } } }] };
    expect(factOf('shape', pod(spec), admission).requests.cpu).toBe(2000);
  });

  test('a RuntimeClass adds overhead, a selector and tolerations', () => {
    expect(factOf('shape', pod({ runtimeClassName: 'a' }), admission)).toMatchObject({
      requests: { cpu: 450 },
      nodeSelector: { sandbox: 'yes' },
      tolerations: [{ key: 'sandbox', operator: 'Exists' }],
    });
  });

  test.each([
    ['a', 1000],
    [undefined, 5],
    ['system-node-critical', 2_000_001_000],
  ])('priority class %s', (priorityClassName, priority) => {
    expect(factOf('shape', pod({ priorityClassName }), admission).priority).toBe(priority);
  });

  test('an admitted pod keeps its other fields, and has the shape of its template', () => {
    const container = fc.record({
      image: fc.constant('app'),
      restartPolicy: fc.constantFrom('Always', undefined),
      resources: fc.record(
        { requests: fc.record({ cpu: fc.nat(4) }), limits: fc.record({ cpu: fc.nat(8), memory: fc.nat() }) },
        { requiredKeys: [] },
      ),
    });
    const specs = fc.record({
      containers: fc.array(container, { minLength: 1, maxLength: 3 }),
      initContainers: fc.array(container, { maxLength: 3 }),
      runtimeClassName: fc.constantFrom('a', undefined),
    });
    fc.assert(
      fc.property(specs, (spec) => {
        const admitted = admitPodSpec(spec, 'default', admission);
        expect(admitted.containers[0]?.image).toBe('app');
        expect(admitPodSpec(admitted, 'default', admission)).toEqual(admitted);
        expect(shapeOf(pod(admitted, { uid: 'u' }), 'default', NO_ADMISSION)).toEqual(
          shapeOf({ spec }, 'default', admission),
        );
      }),
      { seed: 1 },
    );
  });
});

describe('shapes', () => {
  test('host ports include host-network ports and sidecars, but not finished init containers', () => {
    const ports = (containerPort: number): object => ({ ports: [{ containerPort }] });
    const spec = {
      hostNetwork: true,
      containers: [ports(80)],
      initContainers: [ports(1), { ...ports(2), restartPolicy: 'Always' }],
    };
    expect(factOf('shape', pod(spec)).hostPorts).toEqual(
      [2, 80].map((port) => ({ ip: '0.0.0.0', port, protocol: 'TCP' })),
    );
  });

  test('label keys are merged once, whether or not the API server has done it', () => {
    const shape = (matchExpressions: object[]): object => {
      const term = { topologyKey: 'zone', labelSelector: { matchExpressions }, matchLabelKeys: ['rev', 'absent'] };
      const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
      return factOf('shape', pod({ affinity }, { labels: { rev: '7' } })).antiAffinity;
    };
    const selector = [{ key: 'rev', operator: 'In', values: ['7'] }];
    const expected = [{ selector, topologyKey: 'zone', namespaces: ['default'], namespaceSelector: null }];
    expect(shape([])).toEqual(expected);
    expect(shape(selector)).toEqual(expected);
  });

  test("a StatefulSet's replicas share a shape, stored under its hash", () => {
    const replica = (name: string): object =>
      pod({}, { name, labels: { app: 'db', 'statefulset.kubernetes.io/pod-name': name } });
    expect(factOf('pod', replica('db-0'))).toMatchObject({
      shape: contentHash(factOf('shape', replica('db-1'))),
      ownLabels: { 'statefulset.kubernetes.io/pod-name': 'db-0' },
    });
  });

  test("a DaemonSet pod's pin is kept out of its shape", () => {
    const matchFields = [{ key: 'metadata.name', operator: 'In', values: ['node-1'] }];
    const affinity = {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchFields }] } },
    };
    const daemon = pod({ affinity }, ownedBy('DaemonSet', 'cni'));
    expect(factOf('pod', daemon).daemonNode).toBe('node-1');
    expect(factOf('shape', daemon).nodeTerms).toEqual([]);
    expect(factOf('shape', pod({ affinity })).nodeTerms).toEqual([{ labels: [], fields: matchFields }]);
  });
});

describe('pods', () => {
  test.each<[object, string]>([
    [{ ...ownedBy('ReplicaSet', 'web-5d9c'), labels: { 'pod-template-hash': '5d9c' } }, 'Deployment/default/web'],
    [ownedBy('ReplicaSet', 'web-5d9c'), 'ReplicaSet/default/web-5d9c'],
    [ownedBy('Job', 'report-29980800'), 'CronJob/default/report'],
    [ownedBy('Job', 'report-2'), 'Job/default/report-2'],
    [{ generateName: 'runner-' }, 'Pod/default/runner'],
    [{}, 'Pod/default/a'],
  ])('%j belongs to %s', (metadata, workload) => {
    expect(factOf('pod', pod({}, metadata)).workload).toBe(workload);
  });

  test.each([
    ['Unschedulable', 'no room'],
    ['SchedulingGated', undefined],
    ['SchedulerError', undefined],
  ])('the reason %s gives the verdict %s', (reason, verdict) => {
    const conditions = [{ type: 'PodScheduled', status: 'False', reason, message: 'no room' }];
    expect(factOf('pod', pod({}, {}, { conditions })).unschedulable).toBe(verdict);
  });

  test('claims include ephemeral volumes, and each claim once', () => {
    const named = { name: 'x', persistentVolumeClaim: { claimName: 'data' } };
    const volumes = [
      named,
      named,
      { name: 'tmp', ephemeral: { volumeClaimTemplate: {} } },
      { name: 'e', emptyDir: {} },
    ];
    expect(factOf('pod', pod({ volumes })).claims).toEqual(['default/data', 'default/a-tmp']);
  });

  test.each(['Succeeded', 'Failed'])('a pod that has %s gives no facts', (phase) => {
    expect(readObject(pod({}, {}, { phase }), NO_ADMISSION).changes).toEqual([]);
  });

  test('only scheduling fields reach a fact or an error', () => {
    const container = { image: 'SECRET', args: ['SECRET'], env: [{ name: 'SECRET', value: 'SECRET' }] };
    const metadata = { annotations: { note: 'SECRET', 'kubernetes.io/config.mirror': 'SECRET' } };
    expect(JSON.stringify(readObject(pod({ containers: [container] }, metadata), NO_ADMISSION))).not.toContain(
      'SECRET',
    );
    expect(problemWith(pod({ containers: container }, metadata))).toBe(
      'Pod/default/a: spec.containers: must be a list',
    );
  });

  test.each<[object, string]>([
    [{ containers: [cpu('lots')] }, 'spec.containers[0].resources.requests.cpu: "lots" is not a quantity'],
    [{ containers: [cpu('-1')] }, 'spec.containers[0].resources.requests.cpu: "-1" is negative'],
    [{ containers: [{ resources: { limits: { gpu: 1 } } }] }, 'spec.containers[0].resources.limits.gpu: is not cpu'],
    [
      { tolerations: [{ key: 'a', operator: 'Equals' }] },
      'spec.tolerations[0].operator: "Equals" is not one of Equal, Exists',
    ],
    [{ tolerations: [{ value: 'a' }] }, 'spec.tolerations[0].operator: must be Exists'],
    [{ topologySpreadConstraints: [{ maxSkew: 1 }] }, 'spec.topologySpreadConstraints[0].topologyKey: is required'],
  ])('refuses %j', (spec, problem) => {
    expect(problemWith(pod(spec))).toContain(`Pod/default/a: ${problem}`);
  });
});
