import { podsOn } from '../../shared/model/cluster-view.ts';
import type { Retirement } from '../../shared/model/disruption.ts';
import { isDaemon } from '../../shared/model/pods.ts';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import type { Scene } from './recheck.ts';
import { isDead } from './waves.ts';

export type Progress = Pick<Retirement, 'stage' | 'blocker'>;

/** Longer, and ending the instance frees a volume sooner than waiting would. */
const DETACH_PATIENCE_MS = 2 * MINUTE_MS;
/** Three times the scheduler's longest backoff. */
const DAEMON_PATIENCE_MS = 30 * SECOND_MS;

/** The volumes of DaemonSets' pods never detach, since those pods stay. */
function attachedVolumes({ view, name }: Scene): string[] {
  const claims = [...podsOn(view, name).values()].filter(isDaemon).flatMap((pod) => pod.claims ?? []);
  const staying = new Set(claims.map((claim) => view.claim.get(claim)?.volume));
  const attached = view.volumeAttachment.filter(({ nodeName }) => nodeName === name);
  return [...attached.values()].flatMap(({ volume }) => (volume && !staying.has(volume) ? [volume] : [])).sort();
}

function afterShedding({ view, name }: Scene, waitedMs: number): Progress {
  const waiting = view.unbound.findKey(({ daemonNode, deleting }) => daemonNode === name && !deleting);
  if (waiting === undefined) return { stage: 'drained' };
  if (waitedMs < DAEMON_PATIENCE_MS) return { stage: 'evicting' };
  return { stage: 'drained', blocker: `pod ${waiting} has still not been placed` };
}

/** How far a job is whose pods left this long ago. */
export function ending(scene: Scene, waitedMs: number): Progress {
  if (scene.job.only) return afterShedding(scene, waitedMs);
  const [volume] = isDead(scene) ? [] : attachedVolumes(scene);
  if (volume === undefined) return { stage: 'detached' };
  return {
    stage: waitedMs < DETACH_PATIENCE_MS ? 'drained' : 'detached',
    blocker: `volume ${volume} is still attached`,
  };
}
