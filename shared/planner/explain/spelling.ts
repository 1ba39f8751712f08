import { distance } from 'fastest-levenshtein';
import { WELL_KNOWN_LABELS } from '../../catalog/labels.ts';
import { lowest } from '../../model/collections.ts';
import type { Fact } from './fact.ts';

/** The known word that the given one is most likely a slip for. */
export function didYouMean(word: string, known: Iterable<string>): string | undefined {
  const name = (text: string): string => text.slice(text.lastIndexOf('/') + 1).toLowerCase();
  const others = [...known].filter((each) => each !== word).sort();
  const gap = (other: string): number => distance(word.toLowerCase(), other.toLowerCase());
  const nearest = lowest(others, gap);
  if (nearest !== undefined && gap(nearest) <= Math.min(3, Math.floor(name(word).length / 2))) return nearest;
  return word.includes('/') || others.some((each) => each.includes('/'))
    ? lowest(
        others.filter((each) => name(each) === name(word)),
        gap,
      )
    : undefined;
}

/** What to append to a sentence that says that there is no such word. */
export function spellingHint(word: string, known: Iterable<string>): string {
  const meant = didYouMean(word, known);
  return meant === undefined ? '' : `; did you mean ${meant}?`;
}

export function missingTopologyKeyFact(key: string): Fact {
  const hint = WELL_KNOWN_LABELS.has(key) ? '' : spellingHint(key, WELL_KNOWN_LABELS);
  return { text: `the nodes that it could use have no label ${key}${hint}` };
}
