import type { HostPort } from '../../../shared/model/pods.ts';
import { tolerates } from '../../../shared/model/taints.ts';
import { CORDON_TAINT } from '../controllers/nodes.ts';
import { matchesNodeAffinity, untoleratedTaint } from '../node-matching.ts';
import type { Filter } from './attempt.ts';

export const unschedulable: Filter = ({ info: { shape } }) => {
  if (tolerates(shape.tolerations, CORDON_TAINT)) return undefined;
  return ({ node }) => (node.spec?.unschedulable ? 'node(s) were unschedulable' : undefined);
};

export const taints: Filter =
  ({ info: { shape } }) =>
  ({ node }) => {
    const taint = untoleratedTaint(shape, node);
    return taint && `node(s) had untolerated taint {${taint.key}: ${taint.value ?? ''}}`;
  };

export const nodeAffinity: Filter =
  ({ info: { shape } }) =>
  ({ node }) =>
    matchesNodeAffinity(shape, node) ? undefined : "node(s) didn't match Pod's node affinity/selector";

function clash(a: HostPort, b: HostPort): boolean {
  const anyAddress = [a.ip, b.ip].some((ip) => ip === '' || ip === '0.0.0.0');
  return a.port === b.port && a.protocol === b.protocol && (anyAddress || a.ip === b.ip);
}

export const hostPorts: Filter = ({ info: { shape } }) => {
  if (shape.hostPorts.length === 0) return undefined;
  return ({ load }, guests) => {
    const taken = [...load.pods.values(), ...guests].flatMap((other) => other.shape.hostPorts);
    const free = shape.hostPorts.every((wanted) => !taken.some((port) => clash(wanted, port)));
    return free ? undefined : "node(s) didn't have free ports for the requested pod ports";
  };
};

export const resources: Filter = ({ info: { shape } }) => {
  const requests = Object.entries(shape.requests)
    .filter(([, amount]) => amount > 0)
    .map(([name, amount]) => ({ name, amount, reason: `Insufficient ${name}` }));
  return ({ allocatable, load }, guests) => {
    const reasons = load.pods.size + guests.length >= (allocatable.pods ?? 0) ? ['Too many pods'] : [];
    for (const { name, amount, reason } of requests) {
      let used = load.requested[name] ?? 0;
      for (const guest of guests) used += guest.shape.requests[name] ?? 0;
      if (used + amount > (allocatable[name] ?? 0)) reasons.push(reason);
    }
    return reasons.length > 0 ? reasons : undefined;
  };
};
