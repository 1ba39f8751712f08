import type { NodeClass } from '../../shared/model/node-classes.ts';
import type { Command } from '../../shared/protocol/commands.ts';
import type { LaunchRequest } from '../../shared/protocol/launch.ts';

/** A cluster's log. Records are opaque text of any size, at positions counted from 1. */
export interface EventLog {
  /** The records after `position`, in order, read consistently. Throws if one is missing in between. */
  readAfter(position: number): Promise<string[]>;
  /** False when another writer holds the position. A retry of a write that had landed is true. */
  append(position: number, record: string): Promise<boolean>;
  /** The newest snapshot, and the position of the last record that it includes. */
  loadSnapshot(): Promise<{ position: number; snapshot: string } | undefined>;
  saveSnapshot(position: number, snapshot: string): Promise<void>;
}

export interface DeadLetter {
  readonly cluster: string;
  readonly workload: string;
  readonly code: string;
  readonly message: string;
  /** The first few. */
  readonly pods: readonly string[];
}

/** Each call is safe to repeat: "already done" is success. */
export interface Outside {
  sendCommands(commands: readonly Command[], expiresAtMs: number): Promise<void>;
  startLaunch(executionName: string, request: LaunchRequest): Promise<void>;
  resumeWorkflow(taskToken: string): Promise<void>;
  /** The answer arrives in the inbox, as `ClassResolved`. */
  resolveClass(name: string, specHash: string, nodeClass: NodeClass): Promise<void>;
  /** The answer arrives in the inbox, as `Proposal`. */
  requestProposal(): Promise<void>;
  startRetire(executionName: string, instanceId: string): Promise<void>;
  /** Ends a retire workflow that waits on this token, without terminating anything and without an alarm. */
  callOffWorkflow(taskToken: string): Promise<void>;
  terminate(instanceId: string): Promise<void>;
  /** Letters with the same id are one letter. */
  sendDeadLetter(id: string, letter: DeadLetter): Promise<void>;
}
