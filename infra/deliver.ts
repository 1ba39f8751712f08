import type { Rule, RuleTargetConfig } from 'aws-cdk-lib/aws-events';
import { ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Queue } from 'aws-cdk-lib/aws-sqs';
import { allow } from './policy.ts';

/** The CDK's own SQS target can let any rule of the account write to an encrypted queue. This one names the rule. */
export function deliverToQueue(rule: Rule, queue: Queue, target: Omit<RuleTargetConfig, 'arn'> = {}): void {
  const statement = allow(['sqs:SendMessage'], [queue.queueArn], { ArnEquals: { 'aws:SourceArn': rule.ruleArn } });
  statement.addPrincipals(new ServicePrincipal('events.amazonaws.com'));
  queue.addToResourcePolicy(statement);
  rule.addTarget({ bind: () => ({ ...target, arn: queue.queueArn }) });
}
