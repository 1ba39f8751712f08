import { CfnOutput, Stack, type StackProps } from 'aws-cdk-lib';
import { EventBus } from 'aws-cdk-lib/aws-events';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { Construct } from 'constructs';
import type { CodeSource } from '../function.ts';
import { ALARM_TOPIC_NAME, BUS_NAME } from '../names.ts';
import { Catalog } from './catalog.ts';
import { Interruptions } from './interruptions.ts';

interface BaseStackProps extends StackProps {
  readonly code: CodeSource;
  readonly alarmEmail?: string;
}

/** What the clusters of one account and Region share. */
export class BaseStack extends Stack {
  constructor(scope: Construct, id: string, props: BaseStackProps) {
    super(scope, id, {
      description: 'Joinery: the event bus, catalog, interruption listener and alarm topic',
      ...props,
    });
    const bus = new EventBus(this, 'Bus', { eventBusName: BUS_NAME });
    new Catalog(this, 'Catalog', props.code);
    new Interruptions(this, 'Interruptions', { code: props.code, bus });
    const topic = new Topic(this, 'Alarms', { topicName: ALARM_TOPIC_NAME });
    if (props.alarmEmail) topic.addSubscription(new EmailSubscription(props.alarmEmail));
    new CfnOutput(this, 'AlarmTopicArn', { value: topic.topicArn });
  }
}
