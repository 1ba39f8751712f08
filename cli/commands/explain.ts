import { InputError } from '../../shared/kubernetes/input-error.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import type { CommonOptions } from '../options.ts';
import { printWarnings } from '../report/print.ts';
import type { Report } from '../report/report.ts';
import { nodeTable, paragraphs, placementLine, verdictText } from '../report/text.ts';
import { abridged, counted, harmless, type Paint, paintFor, printJson } from '../terminal.ts';
import { planFiles } from './plan.ts';

const SHORT_KINDS = new Map(
  Object.entries({
    po: 'pod',
    deploy: 'deployment',
    rs: 'replicaset',
    sts: 'statefulset',
    ds: 'daemonset',
    cj: 'cronjob',
  }),
);

/** The part of a report that is about one pod or workload. */
interface Explanation extends Pick<Report, 'launch' | 'place' | 'unplaced' | 'warnings'> {
  readonly subject: string;
  readonly running: Report['place'];
}

/** Whether `[KIND/][NAMESPACE/]NAME` can mean `Kind/namespace/name`. */
function denotes(target: string, subject: string): boolean {
  const [kind = '', namespace, name] = subject.split('/');
  const [last, ...qualifiers] = target.split('/').reverse();
  const isKind = (word = ''): boolean =>
    [word.toLowerCase().replace(/s$/, ''), SHORT_KINDS.get(word)].includes(kind.toLowerCase());
  if (last !== name) return false;
  if (qualifiers.length === 1) return qualifiers[0] === namespace || isKind(qualifiers[0]);
  return qualifiers.length === 0 || (qualifiers.length === 2 && qualifiers[0] === namespace && isKind(qualifiers[1]));
}

function findSubject(target: string, view: ClusterView): { subject: string; pods: Set<string> } {
  const found = new Map<string, Set<string>>();
  for (const [key, pod] of view.pod) {
    for (const subject of [`Pod/${key}`, pod.workload].filter((name) => denotes(target, name))) {
      found.set(subject, (found.get(subject) ?? new Set<string>()).add(key));
    }
  }
  const [first, second] = found;
  if (!first)
    throw new InputError({
      object: target,
      message: 'the input has no such pod or node, and no such workload with pods',
    });
  if (second)
    throw new InputError({ object: target, message: `could be any of ${abridged([...found.keys()].sort(), 5)}` });
  return { subject: first[0], pods: first[1] };
}

function explanationOf(target: string, view: ClusterView, report: Report): Explanation {
  const { subject, pods } = findSubject(target, view);
  const narrowed = <Item extends { pods: readonly string[] }>(items: readonly Item[]): Item[] =>
    items
      .map((item) => ({ ...item, pods: item.pods.filter((pod) => pods.has(pod)) }))
      .filter((item) => item.pods.length > 0);
  return {
    subject,
    running: [...pods].sort().flatMap((pod) => {
      const node = view.pod.get(pod)?.nodeName;
      return node ? [{ pod, node }] : [];
    }),
    launch: narrowed(report.launch),
    place: report.place.filter(({ pod }) => pods.has(pod)),
    unplaced: narrowed(report.unplaced),
    warnings: report.warnings,
  };
}

function render({ subject, running, launch, place, unplaced }: Explanation, paint: Paint): string {
  const nodes = [...new Set(running.map(({ node }) => node))];
  const name = harmless(subject);
  const parts = [
    ...unplaced.map((verdict) => verdictText(verdict, paint)),
    launch.length > 0 && `${name} gets room on ${counted(launch.length, 'new node')}:\n${nodeTable(launch, paint)}`,
    place.length > 0 && `${name}: ${placementLine(place)}`,
    running.length > 0 &&
      `${name}: ${counted(running.length, 'pod')} bound already, to ${harmless(abridged(nodes, 3))}`,
  ];
  return paragraphs(parts.some(Boolean) ? parts : [`${name} needs no node from Joinery.`]);
}

export async function runExplain(target: string, files: readonly string[], options: CommonOptions): Promise<void> {
  const { input, report, settlement } = await planFiles(files, options);
  const node = target.replace(/^(no|nodes?)\//i, '');
  if (settlement && input.view.node.has(node)) {
    const { printNodeExplanation } = await import('../report/node-explanation.ts');
    printNodeExplanation(node, settlement, report, options);
    return;
  }
  const explanation = explanationOf(target, input.view, report);
  if (options.output === 'json') {
    printJson(explanation);
    return;
  }
  printWarnings(explanation.warnings);
  process.stdout.write(render(explanation, paintFor(process.stdout)));
}
