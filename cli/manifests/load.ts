import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Admission } from '../../shared/kubernetes/admission.ts';
import { InputError, type InputWarning } from '../../shared/kubernetes/input-error.ts';
import { namespaceOf } from '../../shared/kubernetes/metadata.ts';
import { namespaceFact } from '../../shared/kubernetes/namespace.ts';
import { parseAs } from '../../shared/kubernetes/parse.ts';
import type { PodSpec } from '../../shared/kubernetes/pod-spec.ts';
import { readObject } from '../../shared/kubernetes/read.ts';
import { largest } from '../../shared/kubernetes/requests.ts';
import { applyChanges, type ClusterView, emptyView } from '../../shared/model/cluster-view.ts';
import type { FactChange } from '../../shared/model/facts.ts';
import type { ClassStatus } from '../../shared/model/node-classes.ts';
import { isDaemon } from '../../shared/model/pods.ts';
import type { Resources } from '../../shared/model/resources.ts';
import { displayName } from '../files.ts';
import { filesOf, readDocuments } from './documents.ts';
import { ephemeralClaims, expandWorkloads, type NamedWorkload } from './expand.ts';
import { type Manifest, recognise } from './recognise.ts';
import { templateWarnings } from './template-warnings.ts';
import { WORKLOAD_KINDS } from './workloads.ts';

export type { Manifest, ManifestObject } from './recognise.ts';

export interface Manifests {
  /** The objects that play a part in scheduling, each once, with scalars of the types that Kubernetes expects. */
  readonly objects: Manifest[];
  /** The cluster once the controllers have made all their pods, and before any is scheduled. */
  readonly view: ClusterView;
  readonly classStatus: Map<string, ClassStatus>;
  readonly warnings: InputWarning[];
}

/** Adds the file to a mistake that was found without knowing it. */
export function inFile<Result>({ file, name }: { file: string; name?: string }, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError({ file, object: name ?? error.object, field: error.field, message: error.message });
  }
}

/** Two different objects of one name are refused, as picking one would make the plan depend on the input's order. */
function withoutRepeats(manifests: readonly Manifest[]): Manifest[] {
  const seen = new Map<string, Manifest>();
  for (const manifest of manifests) {
    const { file, name, object } = manifest;
    const identity = name.replace(/^Provisioner\//, 'NodePool/').replace(/^AWSNodeTemplate\//, 'EC2NodeClass/');
    const first = seen.get(identity);
    if (!first) seen.set(identity, manifest);
    else if (!isDeepStrictEqual(first.object, object)) {
      const message = `is also the name of a different ${first.object.kind} in ${first.file === file ? 'this file' : first.file}`;
      throw new InputError({ file, object: name, field: 'metadata.name', message });
    }
  }
  return [...seen.values()];
}

async function readManifests(paths: readonly string[], warnings: InputWarning[]): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  const empty: InputWarning[] = [];
  const files = await filesOf(paths);
  for (const { path, named } of files) {
    const documents = await readDocuments(path);
    if (documents.length === 0)
      empty.push({ file: displayName(path), object: '', field: '', message: 'holds no objects' });
    for (const document of documents) {
      const manifest = inFile(document, () => recognise(document, named, warnings));
      if (manifest) manifests.push(manifest);
    }
  }
  // A failed `kubectl get` or `helm template` leaves just this, and must not pass for a cluster with nothing to do.
  if (empty[0] && empty.length === files.length) throw new InputError(empty[0]);
  warnings.push(...empty);
  return withoutRepeats(manifests);
}

function ofKind(manifests: readonly Manifest[], ...kinds: string[]): Manifest[] {
  return manifests.filter(({ object }) => kinds.includes(object.kind));
}

function admissionOf(manifests: readonly Manifest[]): Admission {
  const objects = (kind: string): object[] => ofKind(manifests, kind).map(({ object }) => object);
  return {
    limitRanges: objects('LimitRange'),
    runtimeClasses: objects('RuntimeClass'),
    priorityClasses: objects('PriorityClass'),
  };
}

/** Every pod gets made here, so owners have none still to come; and every unbound pod needs a node. */
function settled(change: FactChange): FactChange[] {
  if (change.kind === 'owner') return [];
  if (change.kind !== 'pod' || !change.value || change.value.nodeName || isDaemon(change.value)) return [change];
  return [{ ...change, value: { unschedulable: '', ...change.value } }];
}

function impliedFacts(manifests: readonly Manifest[], view: ClusterView): FactChange[] {
  const claims = ofKind(manifests, 'Pod').flatMap(({ object: { metadata, spec } }) =>
    ephemeralClaims(spec as PodSpec, `${namespaceOf(metadata)}/${metadata.name}`, view),
  );
  const namespaces = new Set(manifests.map(({ object }) => namespaceOf(object.metadata)));
  return [
    ...claims,
    ...daemonSetsAsAdmitted(view),
    ...[...namespaces].filter((name) => !view.namespace.has(name)).map((name) => namespaceFact(name)),
  ];
}

/** Only a live pod shows what webhooks add to a DaemonSet's template, and only the template shows an edit. */
function daemonSetsAsAdmitted(view: ClusterView): FactChange[] {
  const seen = new Map<string, Resources>();
  for (const { owner = '', shape, deleting } of view.pod.values()) {
    if (deleting || !view.daemonSet.has(owner)) continue;
    seen.set(owner, largest(seen.get(owner) ?? {}, view.shape.get(shape)?.requests ?? {}));
  }
  return Array.from(view.daemonSet, ([key, { template }]) => {
    const requests = largest(template.requests, seen.get(key) ?? {});
    return { kind: 'daemonSet', key, value: { template: { ...template, requests } } };
  });
}

const ResolvedClass = z.object({
  status: z
    .object({ subnets: z.array(z.object({ id: z.string().optional(), zone: z.string() })).optional() })
    .optional(),
});

function classStatusOf(manifests: readonly Manifest[]): Map<string, ClassStatus> {
  const statuses = new Map<string, ClassStatus>();
  for (const manifest of ofKind(manifests, 'EC2NodeClass', 'AWSNodeTemplate')) {
    const subnets = inFile(manifest, () => parseAs(ResolvedClass, manifest.object, manifest.name)).status?.subnets;
    if (!subnets) continue;
    statuses.set(manifest.object.metadata.name, {
      subnets: subnets.map(({ id, zone }) => ({ id: id ?? `subnet-${zone}`, zone })),
    });
  }
  return statuses;
}

function workloadOf({ file, name, object }: Manifest): NamedWorkload | undefined {
  const workload = WORKLOAD_KINDS.get(object.kind)?.read(object, name);
  return workload && { ...workload, file, kind: object.kind, key: name };
}

export function clusterOf(objects: Manifest[]): Manifests {
  const warnings: InputWarning[] = [];
  const admission = admissionOf(objects);
  const changes: FactChange[] = [];
  const workloads: NamedWorkload[] = [];
  for (const manifest of objects) {
    const { file, name, object } = manifest;
    const reading = inFile(manifest, () => readObject(object, admission));
    const workload = inFile(manifest, () => workloadOf(manifest));
    if (workload) workloads.push(workload);
    if (workload?.blocked) {
      warnings.push({
        file,
        object: name,
        field: 'status.conditions',
        message: 'ReplicaFailure: its missing pods are not planned',
      });
    }
    changes.push(...reading.changes.flatMap(settled));
    for (const warning of [...reading.warnings, ...templateWarnings(manifest, admission)])
      warnings.push({ file, ...warning });
  }
  const stated = applyChanges(emptyView, changes);
  const view = applyChanges(
    stated,
    impliedFacts(objects, stated).concat(expandWorkloads(workloads, stated, admission)),
  );
  return { objects, view, classStatus: classStatusOf(objects), warnings };
}

/** Reads files, directories and `-`. Throws an InputError for the first mistake. */
export async function loadManifests(paths: readonly string[]): Promise<Manifests> {
  const warnings: InputWarning[] = [];
  const cluster = clusterOf(await readManifests(paths, warnings));
  return { ...cluster, warnings: warnings.concat(cluster.warnings) };
}
