import type { HostPort, PodShape } from '../../model/pods.ts';
import type { Draft } from '../cluster/draft.ts';
import type { Daemon, Host } from '../cluster/node.ts';
import { type Fact, podSpecSource, withoutKind } from '../explain/fact.ts';
import type { Ask } from './ask.ts';
import type { Filter, Limit } from './rule.ts';

const PORTS_FIELD = 'containers[].ports';

export function isOnEveryAddress({ ip }: HostPort): boolean {
  return ip === '' || ip === '0.0.0.0';
}

export function portText({ port, protocol }: HostPort): string {
  return `${port}/${protocol}`;
}

export function clashingPort(mine: PodShape, theirs: PodShape): HostPort | undefined {
  return mine.hostPorts.find((a) =>
    theirs.hostPorts.some(
      (b) =>
        a.port === b.port && a.protocol === b.protocol && (a.ip === b.ip || isOnEveryAddress(a) || isOnEveryAddress(b)),
    ),
  );
}

function portFact({ group }: Ask, port: HostPort, remark = ''): Fact {
  return {
    text: `the pod needs host port ${portText(port)}${remark}`,
    source: podSpecSource(group.workload, PORTS_FIELD),
  };
}

export const daemonPorts: Filter<{ daemon: Daemon; port: HostPort }> = {
  code: 'host-port',
  check({ group }, node) {
    for (const daemon of node.daemons) {
      const port = clashingPort(group.shape, daemon.template);
      if (port) return { daemon, port };
    }
    return undefined;
  },
  explain: ({ daemon, port }, ask) => [
    portFact(ask, port),
    {
      text: `DaemonSet ${withoutKind(daemon.key)} takes ${portText(port)} on each such node`,
      source: podSpecSource(daemon.key, PORTS_FIELD),
    },
  ],
};

function takenPort({ group }: Ask, host: Host, draft: Draft): HostPort | undefined {
  for (const { shape } of [...[...host.residents.values()].flat(), ...draft.addedTo(host).groups.keys()]) {
    const port = clashingPort(group.shape, shape);
    if (port) return port;
  }
  return undefined;
}

export const hostPorts: Limit = {
  code: 'host-port',
  room(ask, host, draft) {
    if (ask.group.shape.hostPorts.length === 0) return Infinity;
    return takenPort(ask, host, draft) ? 0 : 1;
  },
  explain(ask, host, draft) {
    const port = takenPort(ask, host, draft);
    return port ? [portFact(ask, port, ', which another pod has')] : [];
  },
};
