import { lookUp } from './errors.ts';
import { matchesWildcard } from './wildcard.ts';

export type Tags = Readonly<Record<string, string>>;

export interface Filter {
  readonly Name: string;
  readonly Value?: readonly string[];
}

export interface Describe {
  readonly Filter?: readonly Filter[];
  readonly MaxResults?: string;
  readonly NextToken?: string;
}

export interface TagSpecification {
  readonly ResourceType: string;
  readonly Tag?: readonly { readonly Key: string; readonly Value?: string }[];
}

export function tagsFor(kind: string, specifications: readonly TagSpecification[] = []): Tags {
  const tags = specifications.filter(({ ResourceType }) => ResourceType === kind).flatMap(({ Tag = [] }) => Tag);
  return Object.fromEntries(tags.map(({ Key, Value = '' }) => [Key, Value]));
}

export function tagSetOf(tags: Tags): object[] {
  return Object.entries(tags).map(([key, value]) => ({ key, value }));
}

export function filterValues({ Filter = [] }: Describe, name: string): readonly string[] | undefined {
  return Filter.find(({ Name }) => Name === name)?.Value;
}

/** `fields` holds the resource's value for each filter that is not about tags. */
export function passesFilters({ Filter = [] }: Describe, tags: Tags, fields: Tags): boolean {
  const valuesOf = (name: string): readonly (string | undefined)[] => {
    if (name === 'tag-key') return Object.keys(tags);
    return [name.startsWith('tag:') ? tags[name.slice('tag:'.length)] : lookUp('the filter', fields, name)];
  };
  return Filter.every(({ Name, Value = [] }) =>
    valuesOf(Name).some((actual) => actual !== undefined && Value.some((wanted) => matchesWildcard(wanted, actual))),
  );
}

export function pageOf({ MaxResults, NextToken }: Describe, member: string, all: readonly object[]): object {
  const start = Number(NextToken ?? 0);
  const end = start + Number(MaxResults ?? all.length);
  return { [member]: all.slice(start, end), nextToken: end < all.length ? String(end) : undefined };
}
