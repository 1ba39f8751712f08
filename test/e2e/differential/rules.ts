import { LABEL } from '../../../shared/model/names.ts';
import type { Dice } from './dice.ts';
import { NAMESPACES, TIER, TIERS, ZONES } from './world.ts';

export const APPS = ['a', 'b', 'c'];
const TOPOLOGY_KEYS = [LABEL.zone, LABEL.zone, LABEL.zone, LABEL.hostname, LABEL.hostname, LABEL.arch, TIER];

export function nodeRequirement(dice: Dice): { key: string; operator: string; values?: string[] } {
  const setOperator = dice.pick(['In', 'In', 'NotIn']);
  return dice.pick([
    () => ({ key: LABEL.zone, operator: setOperator, values: dice.some(ZONES).slice(0, 2) }),
    () => ({ key: 'failure-domain.beta.kubernetes.io/zone', operator: setOperator, values: [dice.pick(ZONES)] }),
    () => ({ key: LABEL.arch, operator: setOperator, values: [dice.pick(['amd64', 'arm64'])] }),
    () => ({ key: TIER, operator: setOperator, values: [dice.pick(TIERS)] }),
    () => ({ key: TIER, operator: dice.pick(['Exists', 'DoesNotExist']) }),
    () => ({ key: 'karpenter.k8s.aws/instance-cpu', operator: dice.pick(['Gt', 'Lt']), values: ['4'] }),
  ])();
}

export function taint(dice: Dice): object {
  const effect = dice.pick(['NoSchedule', 'NoSchedule', 'NoExecute', 'PreferNoSchedule']);
  return { key: dice.pick(['dedicated', 'special']), value: dice.pick(['x', 'y', undefined]), effect };
}

function toleration(dice: Dice): object {
  const effect = dice.pick([undefined, undefined, 'NoSchedule', 'NoExecute']);
  const key = dice.pick(['dedicated', 'special']);
  return dice.pick([
    { operator: 'Exists', effect },
    { key, operator: 'Exists', effect },
    { key, value: dice.pick(['x', 'y', undefined]), effect },
  ]);
}

function labelSelector(dice: Dice, app: string): object | undefined {
  if (dice.chance(0.5)) return { matchLabels: { app } };
  if (dice.chance(0.1)) return dice.pick([{}, undefined]);
  return dice.pick([
    { matchLabels: { app: dice.pick(APPS) } },
    { matchExpressions: [{ key: 'app', operator: 'In', values: dice.some(APPS) }] },
    { matchExpressions: [{ key: 'app', operator: 'NotIn', values: [dice.pick(APPS)] }] },
    { matchExpressions: [{ key: 'app', operator: 'Exists' }] },
  ]);
}

function podTerm(dice: Dice, app: string): object {
  const selector = labelSelector(dice, app);
  return {
    labelSelector: selector,
    topologyKey: dice.pick(TOPOLOGY_KEYS),
    namespaces: dice.maybe(0.15, () => dice.some(NAMESPACES)),
    namespaceSelector: dice.maybe(0.2, () => dice.pick([{}, { matchLabels: { team: dice.pick(['web', 'data']) } }])),
    ...(selector && dice.maybe(0.15, () => ({ [dice.pick(['matchLabelKeys', 'mismatchLabelKeys'])]: ['version'] }))),
  };
}

function podAffinity(dice: Dice, app: string): object {
  if (dice.chance(0.2)) {
    return { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 50, podAffinityTerm: podTerm(dice, app) }] };
  }
  return {
    requiredDuringSchedulingIgnoredDuringExecution: dice.times(1, dice.pick([1, 1, 2]), () => podTerm(dice, app)),
  };
}

function nodeAffinity(dice: Dice): object {
  const term = (): object => ({ matchExpressions: dice.times(1, 2, () => nodeRequirement(dice)) });
  return dice.chance(0.2)
    ? { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 50, preference: term() }] }
    : { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: dice.times(1, 2, term) } };
}

function spread(dice: Dice, app: string): object[] {
  const keys = new Set(dice.times(1, 2, () => dice.pick(TOPOLOGY_KEYS)));
  return [...keys].map((topologyKey) => {
    const required = dice.chance(0.85);
    const selector = labelSelector(dice, app);
    return {
      topologyKey,
      labelSelector: selector,
      maxSkew: dice.pick([1, 1, 2]),
      whenUnsatisfiable: required ? 'DoNotSchedule' : 'ScheduleAnyway',
      minDomains: dice.maybe(required ? 0.2 : 0, () => dice.between(2, 4)),
      nodeAffinityPolicy: dice.pick([undefined, undefined, 'Honor', 'Ignore']),
      nodeTaintsPolicy: dice.pick([undefined, undefined, 'Honor', 'Ignore']),
      matchLabelKeys: selector && dice.maybe(0.15, () => ['version']),
    };
  });
}

function container(dice: Dice, name: string, sizes: readonly string[]): object {
  const amounts = { cpu: dice.pick(sizes), memory: dice.pick(['128Mi', '0.5Gi', '1500M', undefined]) };
  const resources = dice.pick([{ requests: amounts }, { requests: amounts }, { limits: amounts }, {}]);
  return { name, image: 'registry.k8s.io/pause:3.10', resources };
}

function ports(dice: Dice, hostNetwork: boolean, offset: number): object[] {
  const port = dice.pick([80, 443]) + offset;
  const address = {
    protocol: dice.pick(['TCP', 'UDP', undefined]),
    hostIP: dice.pick([undefined, '10.0.0.1', '10.0.0.2']),
  };
  return [{ containerPort: port, hostPort: hostNetwork ? undefined : port, ...address }];
}

/** A pod spec with rules about its node alone, as a DaemonSet has. CPU requests are drawn from `sizes`. */
export function nodeRules(
  dice: Dice,
  sizes: readonly string[],
  portOffset = 0,
): { affinity: object } & Record<string, unknown> {
  const hostNetwork = dice.chance(0.1);
  const selectors = [{ [LABEL.zone]: dice.pick(ZONES) }, { [LABEL.arch]: 'arm64' }, { [TIER]: dice.pick(TIERS) }];
  const init = (index: number): object => ({
    ...container(dice, `init-${index}`, sizes),
    restartPolicy: dice.pick(['Always', undefined]),
    ports: dice.maybe(0.1, () => [{ containerPort: 9000 + index, hostPort: 9000 + portOffset + index }]),
  });
  return {
    containers: [
      {
        ...container(dice, 'main', sizes),
        ports: dice.maybe(hostNetwork ? 1 : 0.15, () => ports(dice, hostNetwork, portOffset)),
      },
    ],
    initContainers: dice.maybe(0.2, () => dice.times(1, 2, init)),
    hostNetwork,
    runtimeClassName: dice.maybe(0.05, () => 'sandbox'),
    nodeSelector: dice.maybe(0.12, () => dice.pick(selectors)),
    tolerations: dice.maybe(0.5, () => dice.times(1, 2, () => toleration(dice))),
    affinity: { nodeAffinity: dice.maybe(0.25, () => nodeAffinity(dice)) },
  };
}

export function podRules(dice: Dice, app: string, sizes: readonly string[]): object {
  const spec = nodeRules(dice, sizes);
  return {
    ...spec,
    affinity: {
      ...spec.affinity,
      podAffinity: dice.maybe(0.2, () => podAffinity(dice, app)),
      podAntiAffinity: dice.maybe(0.3, () => podAffinity(dice, app)),
    },
    topologySpreadConstraints: dice.maybe(0.4, () => spread(dice, app)),
  };
}
