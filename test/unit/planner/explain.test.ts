import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LABEL } from '../../../shared/model/names.ts';
import { VERDICTS } from '../../../shared/planner/explain/fact.ts';
import { daemonSet, type Manifest, podSpec } from '../../support/rig-objects.ts';
import { A, app, FAMILY, oneOf, planOf, pool, poolOf, verdictOf } from './kit.ts';

function explained(...manifests: Manifest[]): string {
  return verdictOf(planOf(...manifests)).explain();
}

test('the nearest miss comes with its numbers, and fixes with their prices', () => {
  expect(
    explained(poolOf('t3a.medium'), daemonSet('logs', podSpec({ cpu: '125m' })), app('wide', 2, '2')),
  ).toMatchInlineSnapshot(`
    "default/wide (Deployment, 2 pods) is quarantined: no node that it may use is large enough

      1. the pod asks for 2000m cpu
           deployment/default/wide  spec.template.spec.containers[].resources
      2. the nearest in pool default, t3a.medium, has 1805m cpu after 125m of DaemonSets: 195m short
           nodepool/default  spec.template.spec.requirements

    Waiting will not help. Either change works:
      - request at most 1805m cpu                                                  -> 2 x t3a.medium, about $0.075/h
      - remove the node.kubernetes.io/instance-type requirement from pool default  -> t4g.2xlarge, about $0.269/h
    codes: resources"
  `);
});

test('each pool says what is in the way', () => {
  const gpu = pool('gpu', {
    taints: [{ key: 'nvidia.com/gpu', effect: 'NoSchedule' }],
    requires: [oneOf(FAMILY, 'g4dn'), oneOf(LABEL.zone, 'us-east-1d')],
  });
  expect(
    explained(pool('general'), gpu, app('db', 1, '1', { nodeSelector: { [LABEL.zone]: 'us-east-1d' } })),
  ).toMatchInlineSnapshot(`
    "default/db (Deployment, 1 pod) is quarantined: it does not tolerate the taints of the nodes that could hold it

      1. pool gpu suits the pod, but has the taint nvidia.com/gpu:NoSchedule
           nodepool/gpu  spec.template.spec.taints[0]
      2. the pod does not tolerate nvidia.com/gpu:NoSchedule
           deployment/default/db  spec.template.spec.tolerations
      3. the pod requires topology.kubernetes.io/zone=us-east-1d
           deployment/default/db  spec.template.spec.nodeSelector

    Waiting will not help. Either change works:
      - tolerate nvidia.com/gpu         -> g4dn.xlarge, about $0.526/h
      - add us-east-1d to pool general  -> m5.large, about $0.096/h
    codes: taint"
  `);
});

test.each([
  [{ 'topology.kubernetes.io/zoen': A }, 'did you mean topology.kubernetes.io/zone?'],
  [{ 'karpenter.sh/instance-family': 'm5' }, `did you mean ${FAMILY}?`],
  [{ team: 'paymnets' }, 'did you mean payments?'],
  [{ [LABEL.capacityType]: 'ondemand' }, 'did you mean on-demand?'],
])('a slip in %j gets a guess and a confirmed correction', (nodeSelector, guess) => {
  const message = explained(pool('default', { labels: { team: 'payments' } }), app('web', 1, '1', { nodeSelector }));
  expect(message).toContain(guess);
  expect(message).toMatch(/require .* instead +-> m5.large/);
});

test('only the requirements that clash are named', () => {
  const nodeSelector = { [LABEL.os]: 'linux', [LABEL.zone]: A, [LABEL.arch]: 'arm64', [FAMILY]: 'm5' };
  const message = explained(
    pool('default', { requires: [oneOf(FAMILY, 'm5', 'm6g')] }),
    app('web', 1, '1', { nodeSelector }),
  );
  expect(message.match(/the pod requires \S+/g)).toEqual([
    `the pod requires ${FAMILY}=m5`,
    `the pod requires ${LABEL.arch}=arm64`,
  ]);
});

test('a fix that would not get the pod placed is not offered', () => {
  const tainted = pool('default', { taints: [{ key: 'team', effect: 'NoSchedule' }] });
  expect(explained(tainted, app('web', 1, '1'))).toContain('- tolerate team');
  expect(explained(tainted, app('web', 1, '500'))).not.toMatch(/- tolerate team +->/);
});

test('a disk that is too small gets a size that works', () => {
  expect(explained(pool(), app('build', 1, { 'ephemeral-storage': '50Gi' }))).toMatch(
    /give class default a 57Gi disk +-> m5.large/,
  );
});

test('many pools still take under 15 lines', () => {
  const pools = Array.from({ length: 12 }, (_, index) => pool(`p${index}`, { labels: { team: `t${index}` } }));
  expect(explained(...pools, app('web', 1, '1', { nodeSelector: { team: 'nobody' } })).split('\n').length).toBeLessThan(
    15,
  );
});

test('the manual lists every code', () => {
  const manual = readFileSync('docs/explanations.md', 'utf8');
  expect(Object.keys(VERDICTS).filter((code) => !manual.includes(`| \`${code}\` `))).toEqual([]);
});
