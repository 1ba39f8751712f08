import * as z from 'zod';
import { Labels, type Requirement, type Selector } from '../model/labels.ts';
import type { NodeTerm } from '../model/pods.ts';
import { refuse } from './parse.ts';

const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const;

type RawRequirement = Omit<Requirement, 'values'> & { values?: string[] };

function valuesMistake({ operator, values = [] }: RawRequirement): string | undefined {
  if (operator === 'In' || operator === 'NotIn') return values.length === 0 ? `${operator} needs a value` : undefined;
  if (operator === 'Exists' || operator === 'DoesNotExist') {
    return values.length > 0 ? `${operator} takes no values` : undefined;
  }
  return values.length === 1 ? undefined : `${operator} takes exactly one value`;
}

function expressions(operators: readonly Requirement['operator'][]): z.ZodType<RawRequirement[]> {
  const expression = z.object({
    key: z.string().min(1),
    operator: z.enum(operators),
    values: z.array(z.string()).optional(),
  });
  return z.array(
    expression.check((context) => {
      const mistake = valuesMistake(context.value);
      if (mistake) refuse(context, ['values'], mistake);
    }),
  );
}

export const LabelSelector = z.object({
  matchLabels: Labels.optional(),
  matchExpressions: expressions(SET_OPERATORS).optional(),
});
export type LabelSelector = z.infer<typeof LabelSelector>;

export const NodeSelectorTerm = z.object({
  matchExpressions: expressions([...SET_OPERATORS, 'Gt', 'Lt']).optional(),
  matchFields: expressions(['In', 'NotIn']).optional(),
});
export type NodeSelectorTerm = z.infer<typeof NodeSelectorTerm>;

export const NodeSelector = z.object({ nodeSelectorTerms: z.array(NodeSelectorTerm).min(1) });

export function requirementOf({ key, operator, values = [] }: RawRequirement): Requirement {
  return { key, operator, values };
}

export function selectorOf(selector: LabelSelector | undefined): Selector {
  if (!selector) return null;
  const labels = Object.entries(selector.matchLabels ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return [
    ...labels.map(([key, value]): Requirement => ({ key, operator: 'In', values: [value] })),
    ...(selector.matchExpressions ?? []).map(requirementOf),
  ];
}

export function nodeTermOf({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm): NodeTerm {
  return { labels: matchExpressions.map(requirementOf), fields: matchFields.map(requirementOf) };
}
