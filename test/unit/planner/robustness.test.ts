import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sum } from '../../../shared/model/collections.ts';
import { LABEL } from '../../../shared/model/names.ts';
import { poolReports } from '../../../shared/planner/pools.ts';
import type { Plan } from '../../../shared/planner/types.ts';
import { daemonSet, type Manifest, podSpec, readyNode } from '../../support/rig-objects.ts';
import {
  A,
  app,
  B,
  C,
  countOf,
  inputOf,
  near,
  oneOf,
  overlay,
  placedAll,
  planOf,
  pool,
  poolOf,
  required,
  spread,
  typesOf,
} from './kit.ts';

function costOf({ launch }: Plan): number {
  return sum(launch, ({ pricePerHour }) => pricePerHour);
}

function repriced(type: string, priceAdjustment: string): Manifest {
  return overlay('price', { requirements: [oneOf(LABEL.instanceType, type)], priceAdjustment });
}

describe('a spread that counts DaemonSet pods', () => {
  const anyApp = { labelSelector: { matchExpressions: [{ key: 'app', operator: 'Exists' }] } };

  it('is named when it keeps pods waiting', () => {
    const rule = spread('web', LABEL.hostname, { ...anyApp, minDomains: 4 });
    const { unplaced } = planOf(pool(), daemonSet('agent', podSpec({}), 'default'), app('web', 1, '1', rule));
    expect(unplaced[0]?.explain()).toMatch(/a new node has 1.*also counts DaemonSet default\/agent/s);
  });

  it('holds with every node of the plan there', () => {
    const count = fc.integer({ min: 1, max: 6 });
    fc.assert(
      fc.property(count, count, fc.constantFrom('100m', '1', '3'), (spreading, apart, cpu) => {
        const planned = planOf(
          poolOf('m5.large', 'm5.xlarge'),
          daemonSet('agent', podSpec({ cpu: '10m' }), 'default'),
          app('web', spreading, cpu, spread('web', LABEL.zone, anyApp)),
          ...[A, B, C].map((zone) => readyNode(zone, { cpu: '2', memory: '8Gi', pods: '10' }, { [LABEL.zone]: zone })),
          app('solo', apart, '3', { nodeSelector: { [LABEL.zone]: A } }),
        );
        expect(sum(planned.launch, ({ reservations }) => countOf(reservations, 'solo'))).toBe(apart);
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

it('keeps no pod in a zone to which the plan brings a DaemonSet pod that it avoids', () => {
  const planned = planOf(
    pool(),
    readyNode('old', { cpu: '2', memory: '8Gi', pods: '10' }, { [LABEL.zone]: A }),
    daemonSet('agent', podSpec({}, { nodeSelector: { [LABEL.pool]: 'default' } }), 'default'),
    app('shy', 1, '1', required('podAntiAffinity', near('agent', LABEL.zone))),
    app('web', 1, '3', { nodeSelector: { [LABEL.zone]: A } }),
  );
  expect(planned.place).toEqual([]);
});

it('gives an open label the value that keeps a DaemonSet with the same host port away', () => {
  const containers = [{ name: 'main', image: 'main', ports: [{ containerPort: 80, hostPort: 80 }] }];
  const { launch } = placedAll(
    pool('default', { requires: [oneOf('tier', 'gold', 'silver')] }),
    daemonSet('ingress', { containers, nodeSelector: { tier: 'gold' } }),
    app('web', 1, '1', { containers }),
  );
  expect(launch).toMatchObject([{ chosenLabels: { tier: 'silver' } }]);
});

describe('scarce types', () => {
  it('takes metal only for a clear saving', () => {
    const typesAt = (change: string): string[] =>
      typesOf(placedAll(poolOf('m5.24xlarge', 'm5.metal'), repriced('m5.metal', change), app('big', 1, '90')));
    expect(typesAt('-5%')).toEqual(['m5.24xlarge']);
    expect(typesAt('-20%')).toEqual(['m5.metal']);
  });

  it.each([
    [['m5.24xlarge', 'm5.metal'], '90', ['m5.metal']],
    [['m5.large', 'm5.xlarge', 'm5.2xlarge'], '1', ['m5.xlarge']],
    [['m5.large', 'm5.2xlarge'], '1', []],
  ])('offers a last resort among %j if its price is tolerable', (types, cpu, alternatives) => {
    expect(placedAll(poolOf(...types), app('web', 1, cpu)).launch).toMatchObject([{ alternatives }]);
  });
});

describe('many workloads that must share hosts', () => {
  const pairs = (count: number, replicas: number, specOf: (leader: string) => object[]): Manifest[] =>
    Array.from({ length: count }, (_, index) => {
      const [own, followers] = specOf(`cache${index}`);
      return [app(`cache${index}`, replicas, '200m', own), app(`web${index}`, replicas, '250m', followers)];
    }).flat();
  const following = (leader: string): object[] => [{}, required('podAffinity', near(leader, LABEL.hostname))];
  const agent = daemonSet('agent', podSpec({ cpu: '300m' }));

  it('cost about what they would without the rule', () => {
    const free = placedAll(pool(), agent, ...pairs(40, 1, () => [{}, {}]));
    expect(costOf(placedAll(pool(), agent, ...pairs(40, 1, following)))).toBeLessThanOrEqual(costOf(free) * 1.1);
  });

  it('fit within a limit on nodes', () => {
    expect(placedAll(pool('default', { limits: { nodes: 2 } }), ...pairs(12, 1, following)).launch.length).toBeLessThan(
      3,
    );
  });

  it('keep their replicas apart', () => {
    const apart = (leader: string): object[] => [
      required('podAntiAffinity', near(leader, LABEL.hostname)),
      {
        ...required('podAffinity', near(leader, LABEL.hostname)),
        ...spread(leader.replace('cache', 'web'), LABEL.hostname),
      },
    ];
    expect(placedAll(pool(), agent, ...pairs(6, 3, apart)).launch.length).toBeLessThanOrEqual(6);
  });
});

describe('a DaemonSet that no type of a pool can hold', () => {
  it('is reported for the pools that it belongs on, and stops nothing', () => {
    const manifests = [
      poolOf('m5.large', 'm5.xlarge'),
      pool('tainted', {
        requires: [oneOf(LABEL.instanceType, 'm5.large')],
        taints: [{ key: 'a', effect: 'NoSchedule' }],
      }),
      daemonSet('scanner', podSpec({ cpu: '6' })),
      app('web', 1),
    ];
    expect(typesOf(placedAll(...manifests))).toEqual(['m5.large']);
    expect(poolReports(inputOf(manifests)).map(({ warnings }) => warnings)).toEqual([
      [expect.stringMatching(/scanner asks for 6000m cpu.*m5\.xlarge, has 3920m/)],
      undefined,
    ]);
  });
});
