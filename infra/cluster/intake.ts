import { Duration } from 'aws-cdk-lib';
import { EventField, type IEventBus, Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Queue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { agentSource, BATCH_DETAIL_TYPE } from '../../shared/protocol/batch.ts';
import { INBOX_GROUP } from '../../shared/protocol/wiring.ts';
import { allow } from '../policy.ts';

interface IntakeProps {
  readonly cluster: string;
  readonly bus: IEventBus;
  readonly inbox: Queue;
}

/** The CDK's own SQS target can let any rule of the account write to an encrypted queue. This one names the rule. */
function deliver(rule: Rule, inbox: Queue, message: object): void {
  const statement = allow(['sqs:SendMessage'], [inbox.queueArn], { ArnEquals: { 'aws:SourceArn': rule.ruleArn } });
  statement.addPrincipals(new ServicePrincipal('events.amazonaws.com'));
  inbox.addToResourcePolicy(statement);
  rule.addTarget({
    bind: () => ({
      arn: inbox.queueArn,
      input: RuleTargetInput.fromObject(message),
      sqsParameters: { messageGroupId: INBOX_GROUP },
    }),
  });
}

/**
 * The rules that fill the inbox. SQS drops a body that it has seen in the last five minutes, so each message holds
 * something of its event: otherwise it would drop four ticks in five, and every batch that the agent sends again.
 */
export class Intake extends Construct {
  constructor(scope: Construct, id: string, { cluster, bus, inbox }: IntakeProps) {
    super(scope, id);
    const facts = new Rule(this, 'Facts', {
      eventBus: bus,
      eventPattern: { source: [agentSource(cluster)], detailType: [BATCH_DETAIL_TYPE] },
    });
    deliver(facts, inbox, { type: 'Facts', eventId: EventField.eventId, batch: EventField.fromPath('$.detail') });
    const tick = new Rule(this, 'Tick', { schedule: Schedule.rate(Duration.minutes(1)) });
    deliver(tick, inbox, { type: 'Tick', at: EventField.time });
  }
}
