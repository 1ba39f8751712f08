import { expect, test } from 'vitest';
import { LABEL } from '../../../shared/model/names.ts';
import { daemonSet, GP3, type Manifest, podSpec, statefulSet } from '../../support/rig-objects.ts';
import { app, FAMILY, near, oneOf, planOf, pool, poolOf, required, spread, verdictOf } from './kit.ts';

const GPU = 'nvidia.com/gpu';
const gpuPool = pool('gpu', { requires: [oneOf(FAMILY, 'g5')], taints: [{ key: GPU, effect: 'NoSchedule' }] });
const tainted = pool('default', { taints: [{ key: 'team', effect: 'NoSchedule' }] });
const selecting = (nodeSelector: object, cpu = '1'): Manifest => app('web', 1, cpu, { nodeSelector });
const agent = (name: string): Manifest => daemonSet(name, podSpec({ cpu: '1' }));

test.each<[string, Manifest[], string, string[]]>([
  [
    'a GPU pod without the toleration',
    [pool(), gpuPool, app('web', 1, { [GPU]: '1' })],
    'taint',
    [`- tolerate ${GPU} `],
  ],
  [
    'a taint and too many GPUs',
    [pool(), gpuPool, app('web', 1, { [GPU]: '9' })],
    'resources',
    ['g5.48xlarge, has 8', `- tolerate ${GPU}, and request at most 8`],
  ],
  [
    'a taint and a label',
    [tainted, selecting({ disk: 'ssd' })],
    'node-selector',
    ['no label disk', 'taint team:NoSchedule', '- tolerate team, and give pool default the label disk=ssd'],
  ],
  [
    'two labels',
    [pool(), selecting({ disk: 'ssd', [LABEL.arch]: 'arm64' })],
    'node-selector',
    ['no label disk', 'arch=arm64, but', '- stop requiring'],
  ],
  ['a mistyped instance type', [poolOf('m5.lrage'), app('web', 1)], 'pool-broken', ['did you mean m5.large?']],
  [
    'a topology key that no node has',
    [pool(), app('web', 1, '1', required('podAffinity', near('web', 'rack')))],
    'pod-affinity',
    ['have no label rack'],
  ],
  [
    'size and volumes',
    [pool(), GP3, statefulSet('db', 1, 30, podSpec({ cpu: '200' }))],
    'resources',
    ['200000m cpu', 'mounts 30'],
  ],
  [
    'two limits',
    [pool('default', { limits: { cpu: 8, memory: '32Gi' } }), app('web', 9, '1500m')],
    'pool-limit',
    ['cpu limit of 8', 'memory limit of 32Gi', 'to 16, and raise the memory limit'],
  ],
  [
    'two resources',
    [poolOf('m5.large'), app('web', 1, { cpu: '3', memory: '20Gi' })],
    'resources',
    ['20Gi memory and 3000m cpu', '1070m short'],
  ],
  [
    'DaemonSets that overfill the node',
    [poolOf('m5.large'), agent('a'), agent('b'), app('web', 1, '100m')],
    'resources',
    ['170m short'],
  ],
  [
    'a selector that rules out the large types',
    [pool(), selecting({ [LABEL.instanceType]: 'm5.large' }, '6')],
    'resources',
    ['requires node.kubernetes.io/instance-type=m5.large'],
  ],
  [
    'a mistyped resource',
    [pool('gpu', { requires: [oneOf(FAMILY, 'g5')] }), app('web', 1, { [`${GPU}s`]: '1' })],
    'resources',
    [`did you mean ${GPU}?`, `- request ${GPU} instead`],
  ],
  [
    'a mistyped node class',
    [pool('default', { className: 'defualt' }), app('web', 1)],
    'pool-broken',
    ['did you mean default?'],
  ],
  [
    'a mistyped topology key',
    [pool(), app('web', 1, '1', spread('web', `${LABEL.zone}s`))],
    'topology-spread',
    [`did you mean ${LABEL.zone}?`],
  ],
  [
    'a mistyped storage class',
    [pool(), { ...GP3, metadata: { name: 'gp2' } }, statefulSet('db', 1, 1, podSpec({}))],
    'storage-class',
    ['did you mean gp2?'],
  ],
  [
    "the kernel's name for an architecture",
    [pool(), selecting({ [LABEL.arch]: 'x86_64' })],
    'node-selector',
    ['did you mean amd64?'],
  ],
])('%s', (_, manifests, code, phrases) => {
  const verdict = verdictOf(planOf(...manifests));
  const text = verdict.explain();
  expect(verdict.code).toBe(code);
  for (const phrase of phrases) expect(text).toContain(phrase);
  expect(text.split('\n').length).toBeLessThan(15);
});

test('arm64 is not taken for a slip of amd64', () => {
  expect(verdictOf(planOf(pool(), selecting({ [LABEL.arch]: 'arm64' }))).explain()).not.toContain('did you mean');
});
