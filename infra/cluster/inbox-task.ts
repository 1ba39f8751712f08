import { Duration } from 'aws-cdk-lib';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { SqsSendMessage } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import type { InboxMessage } from '../../shared/protocol/inbox.ts';
import { CALLED_OFF } from '../../shared/protocol/retire.ts';
import { INBOX_GROUP } from '../../shared/protocol/wiring.ts';

export const BACKOFF: sfn.RetryProps = {
  errors: [sfn.Errors.ALL],
  interval: Duration.seconds(2),
  backoffRate: 2,
  maxDelay: Duration.seconds(30),
  maxAttempts: 6,
  jitterStrategy: sfn.JitterType.FULL,
};

export type Message = { readonly type: InboxMessage['type'] } & Record<string, unknown>;

interface InboxTaskProps {
  readonly inbox: IQueue;
  readonly message: Message;
  /** With this, the message carries a task token, and the state waits so long for `schedule` to return it. */
  readonly wait?: Duration;
}

/** A state that tells `schedule` something. Only the sending is retried, never the wait. */
export function inboxTask(scope: Construct, state: string, props: InboxTaskProps): sfn.TaskStateBase {
  const { inbox, message, wait } = props;
  return new SqsSendMessage(scope, state, {
    queue: inbox,
    messageGroupId: INBOX_GROUP,
    messageBody: sfn.TaskInput.fromObject(wait ? { ...message, taskToken: sfn.JsonPath.taskToken } : message),
    resultPath: sfn.JsonPath.DISCARD,
    ...(wait && {
      integrationPattern: sfn.IntegrationPattern.WAIT_FOR_TASK_TOKEN,
      taskTimeout: sfn.Timeout.duration(wait),
    }),
  })
    .addRetry({ errors: [sfn.Errors.TIMEOUT, CALLED_OFF], maxAttempts: 0 })
    .addRetry(BACKOFF);
}
