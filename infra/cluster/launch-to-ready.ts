import { Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct } from 'constructs';
import { type LaunchStage, STAGE_DEADLINE_SECONDS } from '../../shared/protocol/launch.ts';
import { BACKOFF, inboxTask, type Message } from './inbox-task.ts';

/** One execution for each `CreateFleet` call. It only launches, waits and reports: `schedule` decides what follows. */
export class LaunchToReady extends Construct {
  readonly stateMachine: sfn.StateMachine;
  private readonly inbox: IQueue;

  constructor(scope: Construct, id: string, { launch, inbox }: { launch: IFunction; inbox: IQueue }) {
    super(scope, id);
    this.inbox = inbox;
    const interrupted = this.tell('ReportInterruption', {
      type: 'LaunchInterrupted',
      execution: sfn.JsonPath.executionName,
      // Not every error has a Cause, and a path that finds nothing ends the execution.
      cause: sfn.JsonPath.jsonToString(sfn.JsonPath.objectAt('$.error')),
    }).next(new sfn.Fail(this, 'Interrupted', { error: 'LaunchInterrupted' }));
    const createFleet = new LambdaInvoke(this, 'CreateFleet', {
      lambdaFunction: launch,
      payloadResponseOnly: true,
      retryOnServiceExceptions: false,
      resultPath: '$.result',
    })
      .addRetry(BACKOFF)
      .addCatch(interrupted, { resultPath: '$.error' });
    const registration = this.waitFor('registered', 'AwaitRegistration', {
      type: 'FleetAnswered',
      result: sfn.JsonPath.objectAt('$.result'),
    }).addCatch(interrupted, { resultPath: '$.error' });
    const opening = this.waitFor('opened', 'AwaitOpening', { type: 'AwaitingOpen' });
    this.stateMachine = new sfn.StateMachine(this, 'Default', {
      definitionBody: sfn.DefinitionBody.fromChainable(createFleet.next(registration).next(opening)),
    });
  }

  private tell(state: string, message: Message, wait?: Duration): sfn.TaskStateBase {
    const launchId = sfn.JsonPath.stringAt('$.request.id');
    return inboxTask(this, state, { inbox: this.inbox, message: { ...message, launchId }, wait });
  }

  private waitFor(stage: LaunchStage, state: string, message: Message): sfn.TaskStateBase {
    const missed = this.tell(`${state}TimedOut`, { type: 'DeadlineMissed', stage }).next(
      new sfn.Fail(this, `${state}Failed`, { error: 'DeadlineMissed', cause: `A node was not ${stage} in time.` }),
    );
    return this.tell(state, message, Duration.seconds(STAGE_DEADLINE_SECONDS[stage])).addCatch(missed, {
      errors: [sfn.Errors.TIMEOUT],
      resultPath: '$.error',
    });
  }
}
