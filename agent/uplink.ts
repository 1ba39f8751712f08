import type { Batch } from '../shared/protocol/batch.ts';

/** The agent's connection to its control plane. Every call goes outward. */
export interface Uplink {
  /** Best effort: only an acknowledgement proves that a batch arrived. */
  publish(batches: readonly Batch[]): Promise<void>;
  /** Long-polls once, and returns the bodies of the messages that it took off the command queue. */
  receive(signal: AbortSignal): Promise<string[]>;
  storeUserData(hash: string, text: string): Promise<void>;
}

/** The cluster stack's outputs, which become the chart's values. */
export interface UplinkSettings {
  readonly cluster: string;
  readonly eventBusName: string;
  readonly commandQueueUrl: string;
  /** User data goes to `user-data/<hash>` in it. */
  readonly bucketName: string;
}
