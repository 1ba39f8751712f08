import { Map as FrozenMap } from 'immutable';
import { builtInCatalog } from '../../shared/catalog/built-in.ts';
import { NO_ADMISSION } from '../../shared/kubernetes/admission.ts';
import { shapeOf } from '../../shared/kubernetes/pod-shape.ts';
import { readObject } from '../../shared/kubernetes/read.ts';
import { decide } from '../../shared/ledger/decide.ts';
import { templateOf } from '../../shared/ledger/drift.ts';
import type { Effect } from '../../shared/ledger/effect.ts';
import { dueEffects, effectsSent } from '../../shared/ledger/effects.ts';
import type { LedgerEvent } from '../../shared/ledger/events.ts';
import { fold } from '../../shared/ledger/evolve.ts';
import { receive } from '../../shared/ledger/receive.ts';
import { type Context, emptyLedger, type Ledger } from '../../shared/ledger/state.ts';
import { applyChanges, emptyView } from '../../shared/model/cluster-view.ts';
import type { FactChange } from '../../shared/model/facts.ts';
import { contentHash } from '../../shared/model/hash.ts';
import { LABEL } from '../../shared/model/names.ts';
import type { Node } from '../../shared/model/nodes.ts';
import { HOUR_MS } from '../../shared/model/time.ts';
import { eventualLabels } from '../../shared/planner/node-model.ts';
import type { InboxMessage } from '../../shared/protocol/inbox.ts';
import { type Manifest, nodeClass, nodePool } from './manifests.ts';

const START_MS = Date.UTC(2027, 0, 4, 9);
const ZONE = 'us-east-1a';
const CAPACITY = { cpu: 1930, memory: 6 * 2 ** 30, pods: 29 };
const CHOICE = {
  pool: 'default',
  instanceType: 'm5.large',
  capacityType: 'on-demand',
  zone: ZONE,
  chosenLabels: {},
} as const;
export const SUBNETS = [{ id: 'subnet-a', zone: ZONE }];

export function factsOf(...objects: Manifest[]): FactChange[] {
  return objects.flatMap((object) => readObject(object, NO_ADMISSION).changes);
}

export function poolWith(budgets: object[], template: object = {}): FactChange[] {
  const pool = nodePool('default', { [LABEL.instanceType]: ['m5.large'], [LABEL.zone]: [ZONE] });
  const { spec } = (pool.spec as { template: { spec: object } }).template;
  return factsOf({
    ...pool,
    spec: { template: { spec: { ...spec, ...template } }, disruption: { consolidateAfter: '0s', budgets } },
  });
}

/** It fills a node. Without one, the scheduler has refused it. */
export function podFacts(app: string, nodeName?: string): FactChange[] {
  const containers = [{ name: app, resources: { requests: { cpu: '1500m' } } }];
  const value = shapeOf({ metadata: { labels: { app } }, spec: { containers } }, 'default', NO_ADMISSION);
  const shape = contentHash(value);
  const owners = { owner: `ReplicaSet/default/${app}`, workload: `Deployment/default/${app}` };
  const place = nodeName ? { nodeName } : { unschedulable: 'Insufficient cpu' };
  return [
    { kind: 'shape', key: shape, value },
    { kind: 'pod', key: `default/${app}`, value: { uid: app, shape, ...owners, ...place } },
  ];
}

/** A ledger that is stepped by hand. Its nodes are `n0`, `n1` and so on, on instances `i-n0`, `i-n1`. */
export class LedgerBench {
  state: Ledger;
  nowMs = START_MS;
  /** Of the last step. */
  events: LedgerEvent[] = [];
  effects: Effect[] = [];

  constructor(nodeCount: number) {
    const view = applyChanges(emptyView, [...factsOf(nodeClass()), ...poolWith([{ nodes: '100%' }])]);
    const resolved = { status: { subnets: SUBNETS, images: ['ami-old'] }, atMs: START_MS };
    const origin = {
      pool: 'default',
      template: templateOf(view, 'default') ?? '',
      subnetId: 'subnet-a',
      imageId: 'ami-old',
    };
    const names = Array.from({ length: nodeCount }, (_, index) => `n${index}`);
    this.state = {
      ...emptyLedger,
      view,
      sync: { epoch: 1, through: 1, early: [], observedAtMs: START_MS, steadySinceMs: START_MS - HOUR_MS },
      classes: view.nodeClass.map((spec) => ({ specHash: contentHash(spec), changedAtMs: 0, resolved })),
      instances: FrozenMap(names.map((name) => [`i-${name}`, { nodeId: name, nodeName: name, origin }])),
    };
    for (const name of names) this.node(name);
  }

  get context(): Context {
    return { cluster: 'test', nowMs: this.nowMs, catalog: builtInCatalog() };
  }

  get types(): string[] {
    return this.events.map(({ type }) => type);
  }

  given(...events: LedgerEvent[]): this {
    this.state = fold(this.state, { atMs: this.nowMs, events });
    return this;
  }

  facts(...changes: FactChange[]): this {
    const batch = {
      epoch: 1,
      sequence: this.state.sync.through + 1,
      listing: false,
      observedAtMs: this.nowMs,
      changes,
    };
    return this.given({ type: 'BatchReceived', batch });
  }

  /** Adds a Ready node, or changes the one that is there. */
  node(name: string, change: Partial<Node> = {}): this {
    const { view } = this.state;
    const fresh = (): Node => ({
      instanceId: `i-${name}`,
      labels: { ...eventualLabels(view, builtInCatalog(), CHOICE), [LABEL.hostname]: name, [LABEL.launch]: 'launch-0' },
      ...{ taints: [], capacity: CAPACITY, allocatable: CAPACITY },
      ...{ ready: true, cordoned: false, gated: false, deleting: false },
    });
    return this.facts({ kind: 'node', key: name, value: { ...(view.node.get(name) ?? fresh()), ...change } });
  }

  /** Time passes while the agent keeps reporting. */
  after(ms: number): this {
    this.nowMs += ms;
    this.state = { ...this.state, sync: { ...this.state.sync, observedAtMs: this.nowMs } };
    return this;
  }

  step(...messages: InboxMessage[]): this {
    const received = messages.flatMap((message) => {
      const events = receive(this.state, message, this.context);
      this.given(...events);
      return events;
    });
    const { events, fault } = decide(this.state, this.context);
    if (fault) throw fault.error;
    this.events = [...received, ...events];
    this.effects = dueEffects(this.given(...events).state, this.context);
    return this.given(...effectsSent(this.effects));
  }
}
