import type { ClusterView } from '../../model/cluster-view.ts';
import { append, getOrCreate } from '../../model/collections.ts';
import { LABEL } from '../../model/names.ts';
import { matchesPod, type PodQuery, queryId, shapesMatching } from '../cluster/selection.ts';
import type { Ask } from '../rules/ask.ts';
import { spreadQuery } from '../rules/spread.ts';
import type { Job } from './work.ts';

/** One rule of a pod about other pods. */
export interface Link {
  readonly kind: 'affinity' | 'anti-affinity' | 'spread';
  readonly key: string;
  readonly query: PodQuery;
  /** How many selected pods a domain may have beyond the emptiest. */
  readonly skew: number;
}

export function linksOf({ affinity, antiAffinity, spread, group }: Ask): Link[] {
  const links: Link[] = [];
  for (const query of affinity.flat()) links.push({ kind: 'affinity', key: query.topologyKey, query, skew: 0 });
  for (const query of antiAffinity) links.push({ kind: 'anti-affinity', key: query.topologyKey, query, skew: 0 });
  for (const each of spread) {
    links.push({ kind: 'spread', key: each.topologyKey, query: spreadQuery(group.shape, each), skew: each.maxSkew });
  }
  return links;
}

/** Why a job's pods must be given their domains before they are packed. */
export interface Pin {
  readonly keys: Set<string>;
  /** Deal them out one by one, as opposed to keeping them together. */
  evenly: boolean;
  /** Other jobs whose pods must be in a domain with these. */
  readonly followers: Job[];
}

/** How the rules of the pending pods bear on each other. */
export class Ties {
  readonly pins = new Map<Job, Pin>();
  readonly #view: ClusterView;
  readonly #byShape = new Map<string, Job[]>();
  readonly #selected = new Map<string, readonly Job[]>();

  constructor(view: ClusterView, jobs: readonly Job[]) {
    this.#view = view;
    for (const job of jobs) append(this.#byShape, job.group.pod.shape, job);
    const seen = new Set<string>();
    for (const job of jobs) {
      if (job.group.sharedClaims.length > 0) this.#pin(job, LABEL.zone);
      for (const link of linksOf(job.wishes.ideal)) if (link.key !== LABEL.hostname) this.#follow(job, link, seen);
    }
  }

  /** The jobs whose pods the query selects. */
  selectedBy(query: PodQuery): readonly Job[] {
    return getOrCreate(this.#selected, queryId(query), () =>
      shapesMatching(this.#view, query)
        .sort()
        .flatMap((shape) => this.#byShape.get(shape) ?? [])
        .filter(({ group }) => matchesPod(this.#view, query, group.shape, group.pod)),
    );
  }

  #pin(job: Job, key: string): Pin {
    const pin = getOrCreate(this.pins, job, () => ({ keys: new Set<string>(), evenly: false, followers: [] }));
    pin.keys.add(key);
    return pin;
  }

  #follow(job: Job, { kind, key, query }: Link, seen: Set<string>): void {
    const selected = this.selectedBy(query);
    if (kind === 'anti-affinity' && selected.length > 0) {
      this.#pin(job, key).evenly ||= matchesPod(this.#view, query, job.group.shape, job.group.pod);
    }
    const id = kind + key + queryId(query);
    if (seen.has(id)) return;
    seen.add(id);
    for (const other of selected) {
      const pin = this.#pin(other, key);
      pin.evenly ||= kind === 'spread';
      if (kind === 'affinity' && other !== job) pin.followers.push(job);
    }
  }
}
