import { type EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { ignoring } from './errors.ts';

/** One at a time, because one bad id fails a whole call. An instance that is long gone counts as terminated. */
export async function terminateInstance(ec2: EC2Client, instanceId: string): Promise<void> {
  const terminate = new TerminateInstancesCommand({ InstanceIds: [instanceId] });
  await ignoring(['InvalidInstanceID.NotFound'], ec2.send(terminate));
}
