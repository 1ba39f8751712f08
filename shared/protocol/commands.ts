import * as z from 'zod';
import { Labels } from '../model/labels.ts';
import { Subnet } from '../model/node-classes.ts';
import { CapacityType } from '../model/nodes.ts';
import { Reservation } from '../model/pods.ts';
import { Resources } from '../model/resources.ts';
import { Taint } from '../model/taints.ts';
import { PROTOCOL_VERSION, pack, unpack } from './batch.ts';

const Acknowledge = z.object({
  type: z.literal('Acknowledge'),
  /** The newest epoch that the log holds. */
  epoch: z.number(),
  /** Every batch of it up to this one is in the log. */
  through: z.number(),
  /** The highest batch seen. Above `through`, it shows a gap. */
  highest: z.number(),
});

/** What a node is, as people see it. */
const NodeSummary = z.object({
  /** Joinery's name for it, given at planning time. */
  id: z.string(),
  pool: z.string(),
  instanceType: z.string(),
  zone: z.string(),
  capacityType: CapacityType,
  pricePerHour: z.number(),
  reservations: z.array(Reservation),
});

/** A whole job: take this node through the gate. A later `revision` replaces an earlier one. */
const OpenNode = NodeSummary.extend({
  type: z.literal('OpenNode'),
  instanceId: z.string(),
  revision: z.number(),
  /** Every label that the node ends up with, including those that a kubelet may not set. */
  labels: Labels,
  annotations: Labels,
  /** The pool's own taints, which stay. Any other taint is taken for a startup taint, and waited out. */
  taints: z.array(Taint),
});
export type OpenNode = z.infer<typeof OpenNode>;

/** The control plane's whole view, for kubectl and Prometheus. A later `revision` replaces an earlier one. */
const Report = z.object({
  type: z.literal('Report'),
  revision: z.number(),
  /** Nodes that are not open yet. An open node describes itself. */
  launching: z.array(
    NodeSummary.extend({ phase: z.enum(['Launching', 'Launched', 'Registered']), instanceId: z.string().optional() }),
  ),
  verdicts: z.array(
    z.object({
      workload: z.string(),
      groups: z.array(z.string()),
      state: z.enum(['waiting', 'quarantined']),
      code: z.string(),
      message: z.string(),
    }),
  ),
  pools: z.array(z.object({ name: z.string(), resources: Resources, problem: z.string().optional() })),
  classes: z.array(z.object({ name: z.string(), subnets: z.array(Subnet), problem: z.string().optional() })),
});
export type Report = z.infer<typeof Report>;

export const Command = z.discriminatedUnion('type', [Acknowledge, OpenNode, Report]);
export type Command = z.infer<typeof Command>;

const Envelope = z.object({ version: z.literal(PROTOCOL_VERSION), expiresAtMs: z.number(), command: z.string() });

/** The body of a message on the command queue, which may repeat and reorder. */
export function encodeCommand(command: Command, expiresAtMs: number): string {
  return JSON.stringify({ version: PROTOCOL_VERSION, expiresAtMs, command: pack(command) });
}

/** Throws on a malformed message or an unknown version. */
export function decodeCommand(body: string): { command: Command; expiresAtMs: number } {
  const { command, expiresAtMs } = Envelope.parse(JSON.parse(body));
  return { command: Command.parse(unpack(command)), expiresAtMs };
}
