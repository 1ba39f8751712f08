import type { CapacityType } from '../../shared/model/nodes.ts';

export type Channel = 'events' | 'inbox' | 'commands';

/** One request to a service. */
export interface Call {
  /** `agent`, a function's name, or the name of a state machine or rule. */
  readonly caller: string;
  /** As in IAM actions: `dynamodb`, `ec2`, `events`, `s3`, `sqs`, `states`. */
  readonly service: string;
  readonly operation: string;
  /** As sent. */
  readonly body: string;
}

export interface Offering {
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
}

/** Each member is read whenever it matters, so a test may change it during a run. */
export interface Faults {
  /** Every message on every channel arrives twice, each copy after a delay of its own. */
  repeatAndReorder?: boolean;
  /** The sender is told that the message was accepted. */
  lose?: (channel: Channel, body: string) => boolean;
  /** Asked about each call of a function. It dies before the call has any effect, or before it hears the answer. */
  kill?: (call: Call) => 'before' | 'after' | undefined;
  stockOut?: (offering: Offering) => boolean;
  /** The agent's connections are reset. */
  outage?: boolean;
}
