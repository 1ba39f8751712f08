import { EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { SendTaskSuccessCommand, SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { SQSClient } from '@aws-sdk/client-sqs';
import { encodeCommand } from '../../shared/protocol/commands.ts';
import type { LaunchInput } from '../../shared/protocol/launch.ts';
import { RESOLVE_DETAIL_TYPE, scheduleSource } from '../../shared/protocol/wiring.ts';
import type { ResolveRequest } from '../resolve/request.ts';
import type { Outside } from '../schedule/ports.ts';
import { ignoring } from './errors.ts';
import { sendAll, sendOnce } from './queue.ts';

export interface OutsideSettings {
  readonly cluster: string;
  readonly eventBusName: string;
  readonly commandQueueUrl: string;
  readonly deadLetterQueueUrl: string;
  readonly launchWorkflowArn: string;
}

export function awsOutside(settings: OutsideSettings, clientConfig: object): Outside {
  const sqs = new SQSClient({ ...clientConfig });
  const sfn = new SFNClient({ ...clientConfig });
  const events = new EventBridgeClient({ ...clientConfig });
  const ec2 = new EC2Client({ ...clientConfig });
  return {
    async sendCommands(commands, expiresAtMs) {
      const bodies = commands.map((command) => encodeCommand(command, expiresAtMs));
      await sendAll(sqs, settings.commandQueueUrl, bodies);
    },

    async startLaunch(name, request) {
      const input = JSON.stringify({ request } satisfies LaunchInput);
      const start = new StartExecutionCommand({ stateMachineArn: settings.launchWorkflowArn, name, input });
      await ignoring(['ExecutionAlreadyExists'], sfn.send(start));
    },

    async resumeWorkflow(taskToken) {
      const resume = new SendTaskSuccessCommand({ taskToken, output: '{}' });
      await ignoring(['TaskTimedOut', 'TaskDoesNotExist'], sfn.send(resume));
    },

    async resolveClass(name, specHash, nodeClass) {
      const entry = {
        EventBusName: settings.eventBusName,
        Source: scheduleSource(settings.cluster),
        DetailType: RESOLVE_DETAIL_TYPE,
        Detail: JSON.stringify({ name, specHash, nodeClass } satisfies ResolveRequest),
      };
      const answer = await events.send(new PutEventsCommand({ Entries: [entry] }));
      const failure = answer.Entries?.find(({ ErrorCode }) => ErrorCode);
      if (failure) throw new Error(`EventBridge refused an event: ${failure.ErrorCode}: ${failure.ErrorMessage}`);
    },

    async terminate(instanceId) {
      const terminate = new TerminateInstancesCommand({ InstanceIds: [instanceId] });
      await ignoring(['InvalidInstanceID.NotFound'], ec2.send(terminate));
    },

    async sendDeadLetter(id, letter) {
      await sendOnce(sqs, settings.deadLetterQueueUrl, { id, body: JSON.stringify({ id, ...letter }) });
    },
  };
}
