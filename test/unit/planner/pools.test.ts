import { describe, expect, test } from 'vitest';
import { sum } from '../../../shared/model/collections.ts';
import { LABEL } from '../../../shared/model/names.ts';
import { priceOf, typeNamed } from '../../../shared/planner/node-model.ts';
import { plan } from '../../../shared/planner/plan.ts';
import { poolReports } from '../../../shared/planner/pools.ts';
import type { PlannedNode } from '../../../shared/planner/types.ts';
import { daemonSet, pod, podSpec } from '../../support/rig-objects.ts';
import {
  A,
  app,
  asIncoming,
  B,
  C,
  catalog,
  countOf,
  FAMILY,
  inputOf,
  nodeClass,
  oneOf,
  overlay,
  placedAll,
  planOf,
  pool,
  poolOf,
  typesOf,
  verdictOf,
} from './kit.ts';

const ANY_FAMILY = { key: FAMILY, operator: 'Exists' };

function typesOffered({ instanceType, alternatives }: PlannedNode): string[] {
  return [instanceType, ...alternatives];
}

describe('choosing a pool', () => {
  test('weight comes before price, and a limit falls back to the next pool in the same plan', () => {
    const dear = pool('dear', { weight: 10, limits: { cpu: '8' }, requires: [oneOf(FAMILY, 'r5')] });
    const { launch } = placedAll(dear, pool(), app('web', 4, '3500m'));
    expect(countOf(launch.filter((node) => node.pool === 'dear').flatMap((node) => node.reservations))).toBe(2);
  });

  test('under a limit the higher priority goes first', () => {
    const urgent = pod('urgent', podSpec({ cpu: '3' }, { priority: 10 }));
    expect(verdictOf(planOf(pool('default', { limits: { cpu: '4' } }), app('web', 3), urgent)).workload).toBe(
      'Deployment/default/web',
    );
  });

  test.each([[{ vcpus: 8 }], [{ dollarsPerHour: 0.4 }]])('the cluster limit %j holds across pools', (clusterLimits) => {
    const planned = plan(inputOf([pool('a'), pool('b'), app('web', 5, '3500m')], { clusterLimits }));
    expect(countOf(verdictOf(planned).pods)).toBe(3);
    expect(verdictOf(planned).explain()).toMatch(/raise the cluster's limit to/);
  });

  test('a probe hold allows one node, and gives its reason for the rest', () => {
    const holds = [
      { pool: 'default', newNodes: 1, code: 'nodes-not-joining', reason: 'Three nodes did not join.' } as const,
    ];
    const planned = plan(inputOf([poolOf('m5.large'), app('web', 3, '1500m')], { holds }));
    expect(planned.launch).toHaveLength(1);
    expect(verdictOf(planned).explain()).toContain('Three nodes did not join.');
  });

  test('an overlay changes the price that is compared', () => {
    const discount = overlay('savings', { requirements: [oneOf(FAMILY, 'r5')], priceAdjustment: '-50%' });
    const input = inputOf([pool('default', { requires: [oneOf(FAMILY, 'm5', 'r5')] }), discount, app('web', 1)]);
    const [node] = plan(input).launch as [PlannedNode];
    expect([node.instanceType, node.pricePerHour, priceOf(input.view, catalog, node)]).toEqual([
      'r5.large',
      0.063,
      0.063,
    ]);
  });

  test('a class is used only for the architectures that it has an image for', () => {
    const classStatus = new Map([['default', { subnets: [{ id: 's', zone: A }], architectures: ['amd64' as const] }]]);
    const mixed = pool('default', { requires: [oneOf(FAMILY, 'm5', 'm6g')] });
    expect(typesOf(plan(inputOf([mixed, app('web', 1)], { classStatus })))).toEqual(['m5.large']);
    const arm = app('web', 1, '1', { nodeSelector: { [LABEL.arch]: 'arm64' } });
    expect(verdictOf(plan(inputOf([mixed, arm], { classStatus }))).explain()).toContain('has images only for amd64');
  });

  test('Windows pods go to the Windows pool', () => {
    const windows = [
      nodeClass('win', { amiSelectorTerms: [{ alias: 'windows2022@latest' }] }),
      pool('win', { className: 'win' }),
    ];
    expect(
      placedAll(pool(), ...windows, app('iis', 1, '1', { nodeSelector: { [LABEL.os]: 'windows' } })).launch,
    ).toMatchObject([{ pool: 'win' }]);
  });

  test('a DaemonSet that no type of the pool could run stops nothing', () => {
    expect(typesOf(placedAll(pool(), daemonSet('giant', podSpec({ cpu: '500' })), app('web', 1)))).toEqual([
      'm5.large',
    ]);
  });

  test.each([
    [{ className: 'missing' }, 'class missing of pool default does not exist'],
    [{ requires: [oneOf(FAMILY, 'm55')] }, 'instance-family=m55; EC2 sells no such type'],
    [{ requires: [oneOf(LABEL.os, 'windows')] }, 'no AL2023 node'],
    [{ requires: [{ ...oneOf(FAMILY, 'm5', 'zz'), minValues: 2 }] }, 'can launch only 1'],
  ])('a pool with %j says why it launches nothing', (parts, problem) => {
    const input = inputOf([pool('default', parts), app('web', 1)]);
    expect(poolReports(input)[0]?.problem).toContain(problem);
    expect(verdictOf(plan(input)).state).toBe('quarantined');
  });
});

describe('a static pool', () => {
  test('launches up to its count across zones, whatever the demand', () => {
    const fixed = pool('fixed', { replicas: 3 });
    const planned = placedAll(fixed);
    expect(planned.launch.map(({ zone }) => zone)).toEqual([A, B, C]);
    expect(plan(inputOf([fixed], { incoming: asIncoming(planned).slice(1) })).launch).toMatchObject([{ zone: A }]);
  });

  test('lends its room to pods, and does not grow for them', () => {
    const planned = planOf(pool('fixed', { replicas: 2 }), app('web', 3));
    expect(planned.launch.map(({ reservations }) => countOf(reservations))).toEqual([1, 1]);
    expect(verdictOf(planned).explain()).toContain('pool fixed is static');
  });
});

describe('alternatives', () => {
  const wide = (...capacityTypes: string[]): ReturnType<typeof pool> =>
    pool('default', { requires: [ANY_FAMILY, oneOf(LABEL.capacityType, ...capacityTypes)] });

  test('spot wins on price, is diversified, and offers no metal or GPU type', () => {
    const [node] = placedAll(wide('spot', 'on-demand'), app('web', 1, '7')).launch as [PlannedNode];
    expect(node.capacityType).toBe('spot');
    expect(node.alternatives.length).toBeGreaterThanOrEqual(14);
    expect(
      node.alternatives.map((name) => typeNamed(catalog, name)).filter((type) => type?.gpu || type?.bareMetal),
    ).toEqual([]);
  });

  test("satisfy the pods' selectors", () => {
    const [node] = placedAll(wide('on-demand'), app('web', 1, '7', { nodeSelector: { [LABEL.arch]: 'amd64' } }))
      .launch as [PlannedNode];
    expect(node.alternatives.length).toBeGreaterThan(1);
    expect(new Set(node.alternatives.map((name) => typeNamed(catalog, name)?.arch))).toEqual(new Set(['amd64']));
  });

  test('keep within limits whichever of them EC2 delivers', () => {
    const limited = pool('default', {
      limits: { memory: '40Gi' },
      requires: [ANY_FAMILY, oneOf(LABEL.capacityType, 'spot')],
    });
    const { launch } = planOf(
      limited,
      app('web', 4, '3', {
        containers: [
          { name: 'c', image: 'i', ports: [{ containerPort: 1, hostPort: 1 }], resources: { requests: { cpu: '3' } } },
        ],
      }),
    );
    const largest = (node: PlannedNode): number =>
      Math.max(...typesOffered(node).map((name) => typeNamed(catalog, name)?.memoryMiB ?? 0));
    expect(launch).toHaveLength(4);
    expect(sum(launch, largest) * 0.925).toBeLessThanOrEqual(40 * 1024 + 256);
  });

  test('reach minValues however dear that is, or the pod is told', () => {
    const varied = pool('default', { requires: [{ ...oneOf(FAMILY, 'c5', 'm5', 'x1e'), minValues: 3 }] });
    const [node] = placedAll(varied, app('web', 1)).launch as [PlannedNode];
    expect(new Set(typesOffered(node).map((name) => name.split('.')[0])).size).toBe(3);
    expect(verdictOf(planOf(varied, app('web', 1, { memory: '500Gi' })))).toMatchObject({
      code: 'min-values',
      state: 'quarantined',
    });
  });
});
