import { type EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { chunksOf } from './pages.ts';

const MAX_ENTRIES = 10;

export interface BusEvent {
  readonly source: string;
  readonly detailType: string;
  readonly detail: object;
}

/** Entries fail singly inside a 200, and any such failure throws. */
export async function putEvents(client: EventBridgeClient, bus: string, events: readonly BusEvent[]): Promise<void> {
  for (const chunk of chunksOf(events, MAX_ENTRIES)) {
    const Entries = chunk.map(({ source, detailType, detail }) => ({
      EventBusName: bus,
      Source: source,
      DetailType: detailType,
      Detail: JSON.stringify(detail),
    }));
    const answer = await client.send(new PutEventsCommand({ Entries }));
    const failure = answer.Entries?.find(({ ErrorCode }) => ErrorCode);
    if (failure) throw new Error(`EventBridge refused an event: ${failure.ErrorCode}: ${failure.ErrorMessage}`);
  }
}
