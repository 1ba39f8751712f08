import { expect } from 'vitest';
import { clusterOf } from '../../../cli/manifests/load.ts';
import { recognise } from '../../../cli/manifests/recognise.ts';
import { builtInCatalog } from '../../../shared/catalog/built-in.ts';
import { predictCapacity } from '../../../shared/catalog/capacity.ts';
import { applyChanges } from '../../../shared/model/cluster-view.ts';
import { sum } from '../../../shared/model/collections.ts';
import type { FactChange } from '../../../shared/model/facts.ts';
import { LABEL } from '../../../shared/model/names.ts';
import type { Node } from '../../../shared/model/nodes.ts';
import { groupOf, type Reservation } from '../../../shared/model/pods.ts';
import { liveChecker } from '../../../shared/planner/live-check.ts';
import { classOf, eventualLabels, typeNamed } from '../../../shared/planner/node-model.ts';
import { plan } from '../../../shared/planner/plan.ts';
import type { IncomingNode, NodeChoice, Plan, PlanInput, Unplaced } from '../../../shared/planner/types.ts';
import { nodeClass as looseNodeClass } from '../../support/manifests.ts';
import { deployment, type Manifest, podSpec, type Requests } from '../../support/rig-objects.ts';

export const catalog = builtInCatalog();
export const [A, B, C] = ['us-east-1a', 'us-east-1b', 'us-east-1c'] as const;
export const FAMILY = 'karpenter.k8s.aws/instance-family';

export function oneOf(key: string, ...values: string[]): { key: string; operator: string; values: string[] } {
  return { key, operator: 'In', values };
}

interface PoolParts {
  /** They replace the default for the same key: m5, on-demand, three zones. */
  readonly requires?: readonly { key: string; [field: string]: unknown }[];
  readonly labels?: object;
  readonly taints?: readonly object[];
  readonly className?: string;
  readonly [specField: string]: unknown;
}

export function pool(
  name = 'default',
  { requires = [], labels, taints, className = 'default', ...spec }: PoolParts = {},
): Manifest {
  const namesTypes = requires.some(({ key }) => key === LABEL.instanceType);
  const defaults = [
    oneOf(LABEL.capacityType, 'on-demand'),
    oneOf(LABEL.zone, A, B, C),
    ...(namesTypes ? [] : [oneOf(FAMILY, 'm5')]),
  ];
  const requirements = [...defaults.filter(({ key }) => !requires.some((each) => each.key === key)), ...requires];
  const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: className };
  const template = { metadata: { labels }, spec: { nodeClassRef, requirements, taints } };
  return { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name }, spec: { template, ...spec } };
}

export function nodeClass(name = 'default', spec: object = {}): Manifest {
  return {
    ...looseNodeClass(name, spec),
    apiVersion: 'karpenter.k8s.aws/v1',
    kind: 'EC2NodeClass',
    metadata: { name },
  };
}

export function poolOf(...types: string[]): Manifest {
  return pool('default', { requires: [oneOf(LABEL.instanceType, ...types)] });
}

export function app(name: string, replicas: number, requests: string | Requests = '1', spec: object = {}): Manifest {
  return deployment(name, replicas, podSpec(typeof requests === 'string' ? { cpu: requests } : requests, spec));
}

export function overlay(name: string, spec: object): Manifest {
  return { apiVersion: 'karpenter.sh/v1alpha1', kind: 'NodeOverlay', metadata: { name }, spec };
}

export function near(name: string, topologyKey: string, extra: object = {}): object {
  return { topologyKey, labelSelector: { matchLabels: { app: name } }, ...extra };
}

export function spread(name: string, key: string, extra: object = {}): { topologySpreadConstraints: object[] } {
  return { topologySpreadConstraints: [near(name, key, { maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...extra })] };
}

export function required(kind: 'podAffinity' | 'podAntiAffinity', ...terms: object[]): { affinity: object } {
  return { affinity: { [kind]: { requiredDuringSchedulingIgnoredDuringExecution: terms } } };
}

export function preferred(kind: 'podAffinity' | 'podAntiAffinity', podAffinityTerm: object): object {
  return {
    affinity: { [kind]: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm }] } },
  };
}

/** Adds the default class if the manifests have none. */
export function inputOf(manifests: readonly Manifest[], extra: Partial<PlanInput> = {}): PlanInput {
  const hasClass = manifests.some(({ kind, metadata }) => kind === 'EC2NodeClass' && metadata.name === 'default');
  const objects = (hasClass ? manifests : [nodeClass(), ...manifests]).flatMap(
    (value) => recognise({ file: 'test', position: '', value: JSON.parse(JSON.stringify(value)) }, true, []) ?? [],
  );
  const { view, classStatus } = clusterOf(objects);
  return { view, classStatus, catalog, ...extra };
}

export function changed(input: PlanInput, ...changes: FactChange[]): PlanInput {
  return { ...input, view: applyChanges(input.view, changes) };
}

export function countOf(reservations: readonly Reservation[], name = ''): number {
  return sum(reservations, ({ group, count }) => (group.includes(`/${name}`) ? count : 0));
}

/** How many of the workload's pods each zone gets on new nodes. */
export function byZone({ launch }: Plan, name = ''): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { zone, reservations } of launch) {
    if (countOf(reservations, name) > 0) counts[zone] = (counts[zone] ?? 0) + countOf(reservations, name);
  }
  return counts;
}

export function typesOf({ launch }: Plan): string[] {
  return launch.map(({ instanceType }) => instanceType).sort();
}

export function verdictOf({ unplaced }: Plan): Unplaced {
  expect(unplaced).toHaveLength(1);
  return unplaced[0] as Unplaced;
}

export function asIncoming({ launch }: Plan): IncomingNode[] {
  return launch.map((node, index) => ({ ...node, id: `launch-${index}` }));
}

/** The Ready node that a choice becomes. */
export function nodeFrom({ view }: PlanInput, name: string, choice: NodeChoice): Node {
  const own = view.pool.get(choice.pool);
  const settings = own && classOf(view, own);
  const type = typeNamed(catalog, choice.instanceType);
  if (!own || !settings || !type) throw new Error(`cannot launch ${choice.instanceType} in pool ${choice.pool}`);
  const { capacity, allocatable } = predictCapacity(type, settings);
  const labels = { ...eventualLabels(view, catalog, choice), [LABEL.hostname]: name };
  return {
    instanceId: `i-${name}`,
    labels,
    taints: own.taints,
    capacity,
    allocatable,
    ready: true,
    cordoned: false,
    gated: false,
    deleting: false,
  };
}

/** Launches the plan, then binds pods one at a time for as long as any is accepted. Returns the last refusals. */
export function refusalsOnceLaunched(input: PlanInput, { launch, place }: Plan): string[] {
  const nodes = launch.map(
    (node, index): FactChange => ({ kind: 'node', key: `new-${index}`, value: nodeFrom(input, `new-${index}`, node) }),
  );
  const { view } = changed(input, ...nodes);
  const unbound = [...view.unbound].map(([key, pod]) => ({ key, group: groupOf(pod) }));
  const targets = [
    ...place.map(({ target, reservations }) => ({ name: 'nodeName' in target ? target.nodeName : '', reservations })),
    ...launch.map(({ reservations }, index) => ({ name: `new-${index}`, reservations })),
  ];
  let moves = targets.flatMap(({ name, reservations }) =>
    reservations.flatMap(({ group, count }) =>
      Array.from({ length: count }, () => ({
        name,
        pod:
          unbound.splice(
            unbound.findIndex((each) => each.group === group),
            1,
          )[0]?.key ?? '',
      })),
    ),
  );
  const checker = liveChecker(view);
  for (let before = Infinity; moves.length < before; ) {
    before = moves.length;
    moves = moves.filter(({ pod, name }) => checker.refusal(pod, name) !== undefined || void checker.assume(pod, name));
  }
  return moves.map(({ pod, name }) => `${pod} on ${name}: ${checker.refusal(pod, name)}`);
}

/** Plans, and checks that the scheduler's rules let every planned pod reach its node. */
export function planOf(...manifests: Manifest[]): Plan {
  const input = inputOf(manifests);
  const planned = plan(input);
  expect(refusalsOnceLaunched(input, planned)).toEqual([]);
  return planned;
}

export function placedAll(...manifests: Manifest[]): Plan {
  const planned = planOf(...manifests);
  expect(planned.unplaced.map((each) => each.explain())).toEqual([]);
  return planned;
}
