import * as z from 'zod';
import { Labels } from '../model/labels.ts';
import { formatQuantity } from '../model/quantity.ts';
import { Metadata, namespaceOf } from './metadata.ts';
import { parseAs } from './parse.ts';
import { type Container, type Needs, type PodSpec, PodTemplate, RawToleration } from './pod-spec.ts';
import { ResourceList } from './quantities.ts';
import { containerRequests } from './requests.ts';

/** The raw objects that decide how the API server changes a new pod. */
export interface Admission {
  readonly limitRanges: readonly object[];
  readonly runtimeClasses: readonly object[];
  readonly priorityClasses: readonly object[];
}

export const NO_ADMISSION: Admission = { limitRanges: [], runtimeClasses: [], priorityClasses: [] };

const LimitRangeItem = z.object({
  type: z.string(),
  min: ResourceList.optional(),
  max: ResourceList.optional(),
  default: ResourceList.optional(),
  defaultRequest: ResourceList.optional(),
});

export const LimitRange = z.object({
  metadata: Metadata,
  spec: z.object({ limits: z.array(LimitRangeItem).nullish() }).optional(),
});

export const RuntimeClass = z.object({
  metadata: Metadata,
  overhead: z.object({ podFixed: ResourceList.optional() }).optional(),
  scheduling: z.object({ nodeSelector: Labels.optional(), tolerations: z.array(RawToleration).optional() }).optional(),
});

export const PriorityClass = z.object({
  metadata: Metadata,
  value: z.int().default(0),
  globalDefault: z.boolean().optional(),
});

const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);

/** Parses each object once. An unreadable member is left out: reading it as an object is what reports it. */
function listReader<Item extends { metadata: Metadata }>(schema: z.ZodType<Item>): (raw: readonly object[]) => Item[] {
  const known = new WeakMap<object, Item | undefined>();
  const parsed = (object: object): Item | undefined => {
    if (!known.has(object)) known.set(object, schema.safeParse(object).data);
    return known.get(object);
  };
  return (raw) =>
    raw.flatMap((object) => parsed(object) ?? []).sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
}

const limitRanges = listReader(LimitRange);
const runtimeClasses = listReader(RuntimeClass);
const priorityClasses = listReader(PriorityClass);

function mapContainers(spec: PodSpec, change: (container: Container) => Container): PodSpec {
  const containers = spec.containers.map(change);
  return spec.initContainers
    ? { ...spec, containers, initContainers: spec.initContainers.map(change) }
    : { ...spec, containers };
}

function withRequestsFromLimits(container: Container): Container {
  const { resources } = container;
  if (!resources?.limits) return container;
  return { ...container, resources: { ...resources, requests: { ...resources.limits, ...resources.requests } } };
}

function withHostPorts(container: Container): Container {
  if (!container.ports) return container;
  return {
    ...container,
    ports: container.ports.map((port) => ({ ...port, hostPort: port.hostPort || port.containerPort })),
  };
}

/** With a pod-level limit, a missing pod-level request is the containers' sum, or else the limit. */
function withPodLevelRequests(spec: PodSpec): PodSpec {
  const { limits = {}, requests } = spec.resources ?? {};
  if (Object.keys(limits).length === 0) return spec;
  const summed = Object.entries(containerRequests(spec))
    .filter(([name]) => name === 'cpu' || name === 'memory')
    .map(([name, amount]) => [name, formatQuantity(name, amount)]);
  return {
    ...spec,
    resources: { ...spec.resources, requests: { ...limits, ...Object.fromEntries(summed), ...requests } },
  };
}

/** The defaults that need no other object. They change nothing in a pod that the API server has stored. */
export function withDefaults(spec: PodSpec): PodSpec {
  const requested = mapContainers(spec, withRequestsFromLimits);
  return withPodLevelRequests(spec.hostNetwork ? mapContainers(requested, withHostPorts) : requested);
}

function containerDefaults(namespace: string, admission: Admission): Required<Needs> {
  const items = limitRanges(admission.limitRanges)
    .filter(({ metadata }) => namespaceOf(metadata) === namespace)
    .flatMap(({ spec }) => spec?.limits ?? [])
    .filter(({ type }) => type === 'Container');
  return items.reduce<Required<Needs>>(
    ({ limits, requests }, item) => ({
      limits: { ...item.max, ...item.default, ...limits },
      requests: { ...item.min, ...item.max, ...item.default, ...item.defaultRequest, ...requests },
    }),
    { limits: {}, requests: {} },
  );
}

function withLimitRanges(spec: PodSpec, namespace: string, admission: Admission): PodSpec {
  const { limits, requests } = containerDefaults(namespace, admission);
  if (Object.keys(requests).length === 0) return spec;
  return mapContainers(spec, (container) => ({
    ...container,
    resources: {
      ...container.resources,
      limits: { ...limits, ...container.resources?.limits },
      requests: { ...requests, ...container.resources?.requests },
    },
  }));
}

/** Adds the tolerations that are not there yet. */
export function withTolerations(spec: PodSpec, extra: readonly RawToleration[]): PodSpec {
  const identity = ({ key, operator, value, effect }: RawToleration): string =>
    JSON.stringify([key || '', operator || 'Equal', value || '', effect || '']);
  const present = new Set(spec.tolerations?.map(identity));
  const missing = extra.filter((toleration) => !present.has(identity(toleration)));
  return missing.length === 0 ? spec : { ...spec, tolerations: [...(spec.tolerations ?? []), ...missing] };
}

function runtimeClassOf(spec: PodSpec, admission: Admission): z.infer<typeof RuntimeClass> | undefined {
  if (!spec.runtimeClassName) return undefined;
  return runtimeClasses(admission.runtimeClasses).find(({ metadata }) => metadata.name === spec.runtimeClassName);
}

function withRuntimeClass(spec: PodSpec, admission: Admission): PodSpec {
  const { overhead, scheduling } = runtimeClassOf(spec, admission) ?? {};
  return {
    ...withTolerations(spec, scheduling?.tolerations ?? []),
    ...(overhead?.podFixed && { overhead: overhead.podFixed }),
    ...(scheduling?.nodeSelector && { nodeSelector: { ...scheduling.nodeSelector, ...spec.nodeSelector } }),
  };
}

function priorityOf({ priorityClassName }: PodSpec, admission: Admission): number | undefined {
  const classes = priorityClasses(admission.priorityClasses);
  if (priorityClassName) {
    return (
      classes.find(({ metadata }) => metadata.name === priorityClassName)?.value ??
      SYSTEM_PRIORITIES.get(priorityClassName)
    );
  }
  const defaults = classes.filter(({ globalDefault }) => globalDefault).map(({ value }) => value);
  return defaults.length > 0 ? Math.min(...defaults) : 0;
}

/** The fields of a spec that name a class which is not there. The API server would refuse such a pod. */
export function missingClasses(spec: PodSpec, admission: Admission): ('runtimeClassName' | 'priorityClassName')[] {
  return [
    ...(spec.runtimeClassName && !runtimeClassOf(spec, admission) ? (['runtimeClassName'] as const) : []),
    ...(priorityOf(spec, admission) === undefined ? (['priorityClassName'] as const) : []),
  ];
}

export function admitted(spec: PodSpec, namespace: string, admission: Admission): PodSpec {
  const limited = withLimitRanges(withDefaults(spec), namespace, admission);
  return { ...withRuntimeClass(limited, admission), priority: spec.priority ?? priorityOf(spec, admission) ?? 0 };
}

/** The API server's defaulting and admission of a new pod. Fields that play no part in scheduling pass through. */
export function admitPodSpec<Spec>(spec: Spec, namespace: string, admission: Admission): Spec {
  parseAs(PodTemplate, { spec }, 'Pod');
  return admitted(spec as PodSpec, namespace, admission) as Spec;
}
