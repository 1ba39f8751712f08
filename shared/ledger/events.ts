import type { ClassStatus } from '../model/node-classes.ts';
import type { Reservation } from '../model/pods.ts';
import type { PlannedNode } from '../planner/types.ts';
import type { FleetResult, LaunchRequest, LaunchStage } from '../protocol/launch.ts';
import type { HoldRecord, Suspect, Verdict, WorkflowWait } from './state.ts';
import type { ReceivedBatch } from './sync.ts';

interface LaunchedNode {
  readonly id: string;
  readonly instanceId: string;
  readonly instanceType: string;
  readonly pricePerHour: number;
}

/** What the agent, EC2 and the workflows said. */
type Fact =
  | { type: 'BatchReceived'; batch: ReceivedBatch }
  | { type: 'ClassResolved'; name: string; status: ClassStatus }
  /** The launch's other nodes got no instance. */
  | { type: 'FleetAnswered'; launchId: string; nodes: LaunchedNode[]; errors: FleetResult['errors'] }
  | { type: 'WorkflowWaiting'; wait: WorkflowWait }
  | { type: 'DeadlineMissed'; launchId: string; stage: LaunchStage }
  | { type: 'EffectsSent'; ids: string[]; reportId?: string };

type NodeEvent =
  | { type: 'LaunchRequested'; request: LaunchRequest; nodes: (PlannedNode & { id: string })[] }
  | { type: 'LaunchRetried'; launchId: string; startAtMs: number; cause: string }
  | { type: 'RoomReserved'; nodeId: string; reservations: readonly Reservation[] }
  | { type: 'NodeRegistered'; nodeId: string; nodeName: string }
  | { type: 'NodeOpened'; nodeId: string }
  | { type: 'NodeSettled'; nodeId: string }
  | { type: 'InstanceAbandoned'; nodeId: string; instanceId: string; reason: string }
  | { type: 'NodeWentMissing'; instanceId: string }
  | { type: 'NodeReturned'; instanceId: string };

type PodEvent =
  | { type: 'SuspectRecorded'; key: string; suspect: Suspect }
  | { type: 'SuspectCleared'; key: string }
  | { type: 'IdleRoomSeen'; group: string }
  | { type: 'IdleRoomGivenUp'; group: string }
  | { type: 'IdleRoomForgotten'; group: string }
  | { type: 'VerdictGiven'; key: string; verdict: Verdict; pods: string[] }
  | { type: 'VerdictLifted'; key: string };

type SetupEvent =
  | { type: 'ClassChanged'; name: string; specHash: string }
  | { type: 'ClassRemoved'; name: string }
  | { type: 'HoldPlaced'; key: string; hold: HoldRecord }
  | { type: 'HoldLifted'; key: string };

export type LedgerEvent = Readonly<Fact | NodeEvent | PodEvent | SetupEvent>;

/** One append: the events of one step, and its time. */
export interface LogRecord {
  readonly atMs: number;
  readonly events: readonly LedgerEvent[];
}

export type EventOf<Type extends LedgerEvent['type']> = Extract<LedgerEvent, { type: Type }>;
