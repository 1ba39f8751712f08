import * as z from 'zod';
import { addResources, type Resources } from '../model/resources.ts';
import { Conditions } from './metadata.ts';
import { type Container, isSidecar, type PodSpec } from './pod-spec.ts';
import { amountsOf, ResourceList, withoutZeros } from './quantities.ts';

const ContainerStatuses = z.array(
  z.object({
    name: z.string().optional(),
    allocatedResources: ResourceList.optional(),
    resources: z.object({ requests: ResourceList.optional() }).optional(),
  }),
);

export const PodStatus = z.object({
  phase: z.string().optional(),
  startTime: z.unknown().optional(),
  nominatedNodeName: z.string().optional(),
  conditions: Conditions.optional(),
  containerStatuses: ContainerStatuses.optional(),
  initContainerStatuses: ContainerStatuses.optional(),
});
export type PodStatus = z.infer<typeof PodStatus>;

export function largest(base: Resources, other: Resources): Resources {
  const most: Record<string, number> = { ...base };
  for (const [name, amount] of Object.entries(other)) most[name] = Math.max(most[name] ?? 0, amount);
  return most;
}

/** During a resize a container counts at the larger of what it has and what it wants, unless it can never get that. */
function runningRequests(container: Container, status: PodStatus, statuses: PodStatus['containerStatuses']): Resources {
  const wanted = amountsOf(container.resources?.requests);
  const current = statuses?.find(({ name }) => name === container.name);
  if (!current?.resources) return wanted;
  const held = largest(amountsOf(current.resources.requests), amountsOf(current.allocatedResources));
  const infeasible = status.conditions?.some(
    ({ type, reason }) => type === 'PodResizePending' && reason === 'Infeasible',
  );
  return infeasible ? held : largest(wanted, held);
}

/** The peak over the pod's life: each init container runs beside the sidecars that started before it. */
export function containerRequests(spec: PodSpec, status: PodStatus = {}): Resources {
  let running: Resources = {};
  let peak: Resources = {};
  for (const container of spec.initContainers ?? []) {
    if (isSidecar(container)) {
      running = addResources(running, runningRequests(container, status, status.initContainerStatuses));
    } else {
      peak = largest(peak, addResources(running, amountsOf(container.resources?.requests)));
    }
  }
  for (const container of spec.containers) {
    running = addResources(running, runningRequests(container, status, status.containerStatuses));
  }
  return largest(running, peak);
}

/** What kube-scheduler counts for an admitted pod. */
export function effectiveRequests(spec: PodSpec, status?: PodStatus): Resources {
  const requests = { ...containerRequests(spec, status), ...amountsOf(spec.resources?.requests) };
  return withoutZeros(addResources(requests, amountsOf(spec.overhead)));
}
