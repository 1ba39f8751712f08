import { EC2 } from '@aws-sdk/client-ec2';
import { expect, onTestFinished, test, vi } from 'vitest';
import { embeddedAws } from '../../../local/aws/embedded.ts';
import { builtInCatalog } from '../../../shared/catalog/built-in.ts';
import { TAG } from '../../../shared/model/names.ts';
import { controlPlane, deployedTemplates, SUBNET } from '../../support/control-plane.ts';
import { testClock } from '../../support/embedded.ts';
import { launchRequestIn } from '../../support/launch-fixtures.ts';
import { runningMachine } from '../../support/running-machine.ts';

test("an instance that runs already is the cluster's, is never started, and ends once", async () => {
  const templates = deployedTemplates();
  testClock();
  const machines = { started: vi.fn(), terminated: vi.fn() };
  const existing = [runningMachine('i-01')];
  const aws = await embeddedAws({ catalog: builtInCatalog(), seed: 1, machines, templates, existing });
  onTestFinished(() => aws.stop());
  expect(aws.instances()).toMatchObject([{ existing: true, state: 'running', tags: { [TAG.cluster]: 'local' } }]);
  aws.interrupt('i-01', 'stopped');
  expect(aws.instances()).toMatchObject([{ state: 'stopped' }]);
  await new EC2(aws.asFunction('terminate').clientConfig).terminateInstances({ InstanceIds: ['i-01'] });
  expect(aws.instances()).toMatchObject([{ state: 'terminated' }]);
  expect(machines.started).not.toHaveBeenCalled();
  expect(machines.terminated).toHaveBeenCalledOnce();
});

test('a new instance never takes the name of one that ran already', async () => {
  const plane = controlPlane();
  plane.aws.instances.adopt({ ...runningMachine('i-01'), privateDnsName: 'ip-10-0-0-11.ec2.internal' });
  await plane.invoke('launch', { request: launchRequestIn(SUBNET) });
  expect(new Set([...plane.aws.instances.all.values()].map(({ privateDnsName }) => privateDnsName)).size).toBe(3);
});
