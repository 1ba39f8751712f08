import type { NodeClass } from '../model/node-classes.ts';
import { SECOND_MS } from '../model/time.ts';
import type { Command } from '../protocol/commands.ts';
import type { LaunchRequest } from '../protocol/launch.ts';
import type { Ledger, Letter } from './state.ts';

/** Something that the stored state asks of the outside. Doing it twice is the same as doing it once. */
export type Effect = { readonly id: string } & (
  | { readonly type: 'StartLaunch'; readonly request: LaunchRequest }
  | { readonly type: 'ResumeWorkflow' | 'CallOffWorkflow'; readonly taskToken: string }
  | { readonly type: 'ResolveClass'; readonly name: string; readonly specHash: string; readonly nodeClass: NodeClass }
  | { readonly type: 'RequestProposal' }
  | { readonly type: 'Terminate' | 'StartRetire'; readonly instanceId: string }
  | { readonly type: 'DeadLetter'; readonly letter: Letter }
  | { readonly type: 'Command'; readonly command: Command }
);

/** An effect whose result has not shown by then is sent again. */
export const REPEAT_AFTER_MS = 30 * SECOND_MS;

export function sinceSentMs({ sentAtMs }: Ledger, id: string, nowMs: number): number {
  return nowMs - sentAtMs.get(id, -Infinity);
}
