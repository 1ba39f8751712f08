import { priceOf } from '../planner/node-model.ts';
import { unpackChanges } from '../protocol/batch.ts';
import type { InboxMessage } from '../protocol/inbox.ts';
import type { FleetResult } from '../protocol/launch.ts';
import type { LedgerEvent } from './events.ts';
import { holdsAfterAnswer } from './holds.ts';
import { executionName, retryLaunch } from './launches.ts';
import type { Context, Ledger } from './state.ts';
import { isWanted } from './sync.ts';

function fleetAnswered(state: Ledger, launchId: string, result: FleetResult, context: Context): LedgerEvent[] {
  const launch = state.launches.get(launchId);
  if (!launch) return [];
  const nodes = result.instances.flatMap(({ instanceId, instanceType }, index) => {
    const node = state.newNodes.get(launch.nodeIds[index] ?? '');
    if (!node) return [];
    const pricePerHour =
      instanceType === node.instanceType
        ? node.pricePerHour
        : priceOf(state.view, context.catalog, { ...node, instanceType });
    return [{ id: node.id, instanceId, instanceType, pricePerHour }];
  });
  return [
    { type: 'FleetAnswered', launchId, nodes, errors: result.errors },
    ...holdsAfterAnswer(state, launch.request, result, context.nowMs),
  ];
}

/** What a message adds to the log. A repeat, or one that events have overtaken, adds nothing that matters. */
export function receive(state: Ledger, message: InboxMessage, context: Context): LedgerEvent[] {
  switch (message.type) {
    case 'Tick':
      return [];
    case 'Facts': {
      if (!isWanted(state.sync, message.batch)) return [];
      const { version: _, changes, ...header } = message.batch;
      return [{ type: 'BatchReceived', batch: { ...header, changes: unpackChanges(changes) } }];
    }
    case 'ClassResolved': {
      const { name, specHash, status } = message;
      return state.classes.get(name)?.specHash === specHash ? [{ type: 'ClassResolved', name, status }] : [];
    }
    case 'FleetAnswered': {
      const { launchId, result, taskToken } = message;
      const wait = { launchId, stage: 'registered', taskToken } as const;
      return [...fleetAnswered(state, launchId, result, context), { type: 'WorkflowWaiting', wait }];
    }
    case 'AwaitingOpen': {
      const { launchId, taskToken } = message;
      return [{ type: 'WorkflowWaiting', wait: { launchId, stage: 'opened', taskToken } }];
    }
    case 'DeadlineMissed':
      return [{ type: 'DeadlineMissed', launchId: message.launchId, stage: message.stage }];
    case 'LaunchInterrupted': {
      const launch = state.launches.get(message.launchId);
      const isLatest = launch !== undefined && executionName(launch) === message.execution;
      return isLatest ? [retryLaunch(launch, message.cause, context.nowMs)] : [];
    }
  }
}
