import type { Effect } from '../../shared/ledger/effect.ts';
import { MINUTE_MS } from '../../shared/model/time.ts';
import type { Command } from '../../shared/protocol/commands.ts';
import type { Outside } from './ports.ts';

/** By then a command that is still needed has been sent again. */
const COMMAND_LIFE_MS = 5 * MINUTE_MS;

interface Performer {
  readonly cluster: string;
  readonly outside: Outside;
  readonly warn: (message: string, detail: Record<string, unknown>) => void;
}

function performOne({ outside, cluster }: Performer, effect: Exclude<Effect, { type: 'Command' }>): Promise<void> {
  switch (effect.type) {
    case 'StartLaunch':
      return outside.startLaunch(effect.id, effect.request);
    case 'ResumeWorkflow':
      return outside.resumeWorkflow(effect.taskToken);
    case 'ResolveClass':
      return outside.resolveClass(effect.name, effect.specHash, effect.nodeClass);
    case 'CallOffWorkflow':
      return outside.callOffWorkflow(effect.taskToken);
    case 'RequestProposal':
      return outside.requestProposal();
    case 'StartRetire':
      return outside.startRetire(effect.id, effect.instanceId);
    case 'Terminate':
      return outside.terminate(effect.instanceId);
    case 'DeadLetter':
      return outside.sendDeadLetter(effect.id, { cluster, ...effect.letter });
  }
}

/** Returns the effects that were sent. One that fails stops no other, and is due again at the next step. */
export async function perform(
  performer: Performer,
  effects: readonly Effect[],
  acknowledgements: readonly Command[],
  nowMs: number,
): Promise<Effect[]> {
  const attempt = async (sent: Effect[], call: Promise<void>): Promise<Effect[]> => {
    try {
      await call;
      return sent;
    } catch (error) {
      performer.warn('An effect failed and will be sent again', { ids: sent.map(({ id }) => id), error });
      return [];
    }
  };
  const calls = effects.flatMap((one) => (one.type === 'Command' ? [] : [attempt([one], performOne(performer, one))]));
  const forAgent = effects.filter((effect) => effect.type === 'Command');
  const commands = [...acknowledgements, ...forAgent.map(({ command }) => command)];
  if (commands.length > 0)
    calls.push(attempt(forAgent, performer.outside.sendCommands(commands, nowMs + COMMAND_LIFE_MS)));
  return (await Promise.all(calls)).flat();
}
