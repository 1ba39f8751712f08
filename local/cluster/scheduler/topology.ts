import { RESOURCES } from '../../../agent/kube/resources.ts';
import { selects } from '../../../shared/model/labels.ts';
import type { PodTerm, Spread } from '../../../shared/model/pods.ts';
import { labelOf, matchesNodeAffinity, untoleratedTaint } from '../node-matching.ts';
import type { Node } from '../objects.ts';
import type { Attempt, Filter, NodeCheck } from './attempt.ts';
import type { Peers, PodInfo } from './cache.ts';

type CountByDomain = Map<string | undefined, number>;

function countByDomain(
  { cache }: Attempt,
  groups: readonly Pick<Peers, 'byNode'>[],
  topologyKey: string,
  counts: (node: Node) => boolean = () => true,
): CountByDomain {
  const domains: CountByDomain = new Map();
  for (const { byNode } of groups) {
    for (const [name, pods] of byNode) {
      const node = cache.nodes.get(name)?.node;
      const domain = node && counts(node) ? labelOf(node, topologyKey) : undefined;
      if (domain !== undefined) domains.set(domain, (domains.get(domain) ?? 0) + pods);
    }
  }
  return domains;
}

function coversNamespace({ store }: Attempt, { namespaces, namespaceSelector }: PodTerm, namespace: string): boolean {
  if (namespaces.includes(namespace)) return true;
  return selects(namespaceSelector, store.get(RESOURCES.namespaces, namespace)?.metadata.labels ?? {});
}

function termMatches(attempt: Attempt, term: PodTerm, { labels, shape }: PodInfo): boolean {
  return selects(term.selector, labels) && coversNamespace(attempt, term, shape.namespace);
}

function peersOf(attempt: Attempt, term: PodTerm): Peers[] {
  return attempt.cache.selectedBy(term.selector).filter(({ namespace }) => coversNamespace(attempt, term, namespace));
}

export function termCounts(attempt: Attempt, term: PodTerm): CountByDomain {
  return countByDomain(attempt, peersOf(attempt, term), term.topologyKey);
}

export function spreadCounts(attempt: Attempt, spread: Spread, counts?: (node: Node) => boolean): CountByDomain {
  const peers = attempt.cache
    .selectedBy(spread.selector)
    .filter(({ namespace, deleting }) => namespace === attempt.info.shape.namespace && !deleting);
  // An empty selector matches the incoming pod, but counts no others.
  return countByDomain(attempt, spread.selector?.length ? peers : [], spread.topologyKey, counts);
}

function spreadCheck(attempt: Attempt, spread: Spread, all: readonly Spread[]): NodeCheck {
  const { shape, labels } = attempt.info;
  const eligible = (node: Node): boolean =>
    all.every(({ topologyKey }) => labelOf(node, topologyKey) !== undefined) &&
    (!spread.honorsNodeAffinity || matchesNodeAffinity(shape, node)) &&
    (!spread.honorsTaints || !untoleratedTaint(shape, node));
  const counts = spreadCounts(attempt, spread, eligible);
  for (const { node } of attempt.cache.nodes.values()) {
    const domain = labelOf(node, spread.topologyKey);
    if (!counts.has(domain) && eligible(node)) counts.set(domain, 0);
  }
  const [lowest, second] = [...counts].sort(([, a], [, b]) => a - b);
  const self = Number(selects(spread.selector, labels));
  const reason = "node(s) didn't match pod topology spread constraints";
  return ({ node }, guests) => {
    const domain = labelOf(node, spread.topologyKey);
    if (domain === undefined) return `${reason} (missing required label)`;
    const alike = guests.filter((g) => g.shape.namespace === shape.namespace && selects(spread.selector, g.labels));
    const here = (counts.get(domain) ?? 0) + alike.length;
    const elsewhere = (lowest?.[0] === domain ? second : lowest)?.[1] ?? here;
    const least = counts.size < spread.minDomains ? 0 : Math.min(here, elsewhere);
    return here + self - least > spread.maxSkew ? reason : undefined;
  };
}

export const topologySpread: Filter = (attempt) => {
  const required = attempt.info.shape.spread.filter((spread) => spread.required);
  if (required.length === 0) return undefined;
  const checks = required.map((spread) => spreadCheck(attempt, spread, required));
  return (node, guests) => checks.map((check) => check(node, guests)).find(Boolean);
};

export const podAffinity: Filter = (attempt) => {
  const { affinity } = attempt.info.shape;
  if (affinity.length === 0) return undefined;
  // Only a pod that matches every term counts for any of them.
  const peers = affinity.map((term) => peersOf(attempt, term)).reduce((a, b) => a.filter((one) => b.includes(one)));
  const terms = affinity.map(({ topologyKey }) => ({
    topologyKey,
    counts: countByDomain(attempt, peers, topologyKey),
  }));
  const startsGroup =
    terms.every(({ counts }) => counts.size === 0) &&
    affinity.every((term) => termMatches(attempt, term, attempt.info));
  return ({ node }) => {
    const met = terms.every(({ topologyKey, counts }) => {
      const domain = labelOf(node, topologyKey);
      return domain !== undefined && (startsGroup || counts.has(domain));
    });
    return met ? undefined : "node(s) didn't match pod affinity rules";
  };
};

export const podAntiAffinity: Filter = (attempt) => {
  const terms = attempt.info.shape.antiAffinity.map((term) => ({ term, counts: termCounts(attempt, term) }));
  if (terms.length === 0) return undefined;
  return ({ node }, guests) => {
    const broken = terms.some(({ term, counts }) => {
      const domain = labelOf(node, term.topologyKey);
      return domain !== undefined && (counts.has(domain) || guests.some((guest) => termMatches(attempt, term, guest)));
    });
    return broken ? "node(s) didn't match pod anti-affinity rules" : undefined;
  };
};

export const existingAntiAffinity: Filter = (attempt) => {
  const repels = (term: PodTerm): boolean => termMatches(attempt, term, attempt.info);
  const barred = [...attempt.cache.antiAffinities.values()]
    .filter(({ term }) => repels(term))
    .map((held) => ({ key: held.term.topologyKey, counts: countByDomain(attempt, [held], held.term.topologyKey) }));
  return ({ node }, guests) => {
    const broken =
      barred.some(({ key, counts }) => counts.has(labelOf(node, key))) ||
      guests.some(({ shape }) => shape.antiAffinity.some((term) => labelOf(node, term.topologyKey) && repels(term)));
    return broken ? "node(s) didn't satisfy existing pods anti-affinity rules" : undefined;
  };
};
