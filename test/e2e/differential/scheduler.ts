import type { KubeApi, KubeObject, ObjectRef, Resource } from '../../../agent/kube/api.ts';
import { RESOURCES } from '../../../agent/kube/resources.ts';
import type { RawPod } from '../../../shared/kubernetes/pod.ts';
import { eventually } from '../../support/eventually.ts';
import { type Manifest, podSpec, readyNode } from '../../support/rig-objects.ts';
import { boundClaim, csiNode, volumesFor } from './cases.ts';
import { ZONES } from './world.ts';

/** The node that the scheduler chose, or its reason for choosing none. */
export type Answer = { readonly node: string } | { readonly refusal: string };

function refOf({ kind, metadata }: Manifest): ObjectRef {
  const resource = Object.values(RESOURCES).find((known) => known.kind === kind) as Resource;
  return { resource, namespace: metadata.namespace, name: metadata.name };
}

function answerIn({ spec, status }: RawPod): Answer | undefined {
  if (spec.nodeName) return { node: spec.nodeName };
  const verdict = status?.conditions?.find(({ type, reason }) => type === 'PodScheduled' && reason === 'Unschedulable');
  return verdict && { refusal: verdict.message?.split('. ')[0] ?? '' };
}

/** Puts objects and questions to a real kube-scheduler. */
export class Scheduler {
  readonly #kube: KubeApi;
  readonly #stop = new AbortController();
  /** By the name of a pod, or of a claim that it waits for. */
  readonly #waiting = new Map<string, (answer: Answer) => void>();
  readonly #created = new Set<Manifest>();
  readonly #watches: Promise<void>[];
  /** Rejects when a watch fails, so that nothing waits for an answer that cannot come. */
  readonly #broken: Promise<never>;
  #barriers = 0;

  constructor(kube: KubeApi) {
    this.#kube = kube;
    this.#watches = [
      this.#follow(RESOURCES.pods, (pod) => answerIn(pod as RawPod)),
      // Nothing provisions volumes here, so for a pod with an unbound claim this is as far as the scheduler gets.
      this.#follow(RESOURCES.persistentVolumeClaims, ({ metadata }) => {
        const node = metadata?.annotations?.['volume.kubernetes.io/selected-node'];
        return node ? { node } : undefined;
      }),
    ];
    this.#broken = new Promise((_, reject) => Promise.all(this.#watches).catch(reject));
  }

  async #follow(resource: Resource, read: (object: KubeObject) => Answer | undefined): Promise<void> {
    let version = (await this.#kube.list(resource)).resourceVersion;
    while (!this.#stop.signal.aborted) {
      await this.#kube.watch(
        resource,
        version,
        ({ type, object }) => {
          version = object.metadata?.resourceVersion ?? version;
          const answer = type === 'ADDED' || type === 'MODIFIED' ? read(object) : undefined;
          if (answer) this.#waiting.get(object.metadata?.name ?? '')?.(answer);
        },
        this.#stop.signal,
      );
    }
  }

  /** Returns the object as the API server admitted it. */
  create(object: Manifest): Promise<KubeObject> {
    if (object.kind === 'Node' || object.kind === 'Pod') this.#created.add(object);
    return this.#kube.create<KubeObject>(refOf(object).resource, object);
  }

  async #delete(object: Manifest): Promise<void> {
    this.#created.delete(object);
    await this.#kube.delete(refOf(object), { gracePeriodSeconds: 0 });
  }

  /** A pod that is refused is taken back, so that it cannot be placed later and change other answers. */
  async ask(pod: Manifest): Promise<{ answer: Answer; admitted: KubeObject }> {
    const claims = (pod.spec as RawPod['spec']).volumes?.flatMap(
      (volume) => volume.persistentVolumeClaim?.claimName ?? [],
    );
    const names = [pod.metadata.name, ...(claims ?? [])];
    const answered = new Promise<Answer>((resolve) => {
      for (const name of names) this.#waiting.set(name, resolve);
    });
    const admitted = await this.create(pod);
    const answer = await Promise.race([answered, this.#broken]);
    for (const name of names) this.#waiting.delete(name);
    if ('refusal' in answer) await this.#delete(pod);
    return { answer, admitted };
  }

  /** Watches keep their order, so once a pod is placed that needs one new object of each kind, all earlier ones are seen. */
  async catchUp(): Promise<void> {
    const name = `barrier-${++this.#barriers}`;
    const zone = ZONES[0] as string;
    const mark = { [`differential.test/${name}`]: '1' };
    const node = readyNode(name, { cpu: '1', ...mark }, { 'topology.kubernetes.io/zone': zone });
    for (const object of [csiNode(name, 1), ...boundClaim(`${name}-v`, 'shop', zone), node]) await this.create(object);
    let attempts = 0;
    await eventually(async () => {
      const metadata = { name: `${name}-${++attempts}`, namespace: 'shop' };
      const spec = podSpec(mark, { volumes: volumesFor([`${name}-v`]) });
      const { answer } = await this.ask({ apiVersion: 'v1', kind: 'Pod', metadata, spec });
      if ('refusal' in answer) throw new Error(answer.refusal);
    });
  }

  /** Removes the pods and nodes so far, which would slow the scheduler down. */
  async clear(): Promise<void> {
    for (const kind of ['Pod', 'Node']) {
      const queue = [...this.#created].filter((object) => object.kind === kind).values();
      const drain = async (): Promise<void> => {
        for (const object of queue) await this.#delete(object);
      };
      await Promise.all(Array.from({ length: 16 }, drain));
    }
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#watches);
  }
}
