import { isDeepStrictEqual } from 'node:util';
import { NO_ADMISSION } from '../../../shared/kubernetes/admission.ts';
import { shapeOf } from '../../../shared/kubernetes/pod-shape.ts';
import type { Manifest } from '../../support/rig-objects.ts';
import { boundDaemons, daemonPodsFor, keyOf, ofKind } from './daemons.ts';
import { isolatedNode, isolatedPod, withoutMarks } from './isolation.ts';
import type { Placement, PlannedCase } from './planned.ts';
import type { Answer, Scheduler } from './scheduler.ts';

/** One planned case before the scheduler. The steps run in the order in which they are written. */
export class Trial {
  readonly disagreements: string[] = [];
  readonly counts = { placed: 0, unplaced: 0, daemons: 0 };
  readonly planned: PlannedCase;
  readonly #scheduler: Scheduler;
  #questions = 0;

  constructor(planned: PlannedCase, scheduler: Scheduler) {
    this.planned = planned;
    this.#scheduler = scheduler;
  }

  async #create(objects: readonly Manifest[]): Promise<void> {
    const { seed, view } = this.planned;
    for (const object of objects) {
      if (object.kind === 'Node') await this.#scheduler.create(isolatedNode(seed, object));
      else if (object.kind === 'Pod') await this.#scheduler.create(isolatedPod(seed, object));
      else if (object.kind !== 'CSINode' || view.claim.size > 0) await this.#scheduler.create(object);
    }
  }

  /** Each question gets a pod of a new name, so that a late answer cannot be taken for the next one's. */
  async #ask(pod: Manifest, node?: string): Promise<Answer> {
    const { seed, view } = this.planned;
    const metadata = { ...pod.metadata, name: `${pod.metadata.name}-q${++this.#questions}` };
    const { answer, admitted } = await this.#scheduler.ask(isolatedPod(seed, { ...pod, metadata }, node));
    const ours = view.shape.get(view.pod.get(keyOf(pod))?.shape ?? '')?.requests;
    const theirs = withoutMarks(shapeOf(admitted, '', NO_ADMISSION).requests);
    if (ours && !isDeepStrictEqual(ours, theirs)) {
      this.disagreements.push(`${keyOf(pod)} was admitted with ${JSON.stringify(theirs)}, not ${JSON.stringify(ours)}`);
    }
    return answer;
  }

  #pod(key: string): Manifest {
    return ofKind(this.planned.objects, 'Pod').find((pod) => keyOf(pod) === key) as Manifest;
  }

  async setUp(): Promise<void> {
    const { objects, launched } = this.planned;
    const storage = ['CSINode', 'PersistentVolume', 'PersistentVolumeClaim'].flatMap((kind) => ofKind(objects, kind));
    const residents = ofKind(objects, 'Pod').filter(({ spec }) => 'nodeName' in (spec as object));
    await this.#create([...storage, ...ofKind(objects, 'Node'), ...launched, ...residents]);
  }

  /** A new node must take exactly the DaemonSets that we expect. An old one may have no room left for some. */
  async placeDaemons(): Promise<void> {
    const { objects, launched } = this.planned;
    for (const node of ofKind([...objects, ...launched], 'Node')) {
      for (const { pod, belongs } of daemonPodsFor(this.planned, node)) {
        const answer = await this.#ask(pod, node.metadata.name);
        this.counts.daemons++;
        if ('node' in answer && !belongs) this.disagreements.push(`${keyOf(pod)} was not expected on its node`);
        if ('refusal' in answer && belongs && launched.includes(node)) {
          this.disagreements.push(`${keyOf(pod)} was refused: ${answer.refusal}`);
        }
      }
    }
  }

  /** Like the scheduler's own queue, this tries refused pods again for as long as others are being placed. */
  async placePods(placements: readonly Placement[] = this.planned.placements): Promise<void> {
    const refused = new Map<Placement, string>();
    for (const placement of placements) {
      const answer = await this.#ask(this.#pod(placement.pod), placement.node);
      if ('refusal' in answer) refused.set(placement, answer.refusal);
      else this.counts.placed++;
    }
    if (refused.size < placements.length) return this.placePods([...refused.keys()]);
    for (const [{ pod, node }, refusal] of refused)
      this.disagreements.push(`${pod} was refused on ${node}: ${refusal}`);
  }

  async addOffers(): Promise<void> {
    const { offers } = this.planned;
    await this.#create([...offers, ...boundDaemons(this.planned, offers)]);
  }

  async offerUnplaced(): Promise<void> {
    for (const { pods, state, code } of this.planned.report.unplaced) {
      for (const key of pods) {
        if (this.disagreements.length > 0) return;
        const answer = await this.#ask(this.#pod(key));
        this.counts.unplaced++;
        if ('node' in answer) this.disagreements.push(`${key} is ${state} (${code}), but was placed on ${answer.node}`);
      }
    }
  }
}
