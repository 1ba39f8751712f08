import { expect, test } from 'vitest';
import { variantsOf } from '../../../functions/node-class/image-variant.ts';
import { IMAGES } from '../../../local/aws/images.ts';
import type { NodeClass } from '../../../shared/model/node-classes.ts';
import { FleetResult, type LaunchRequest } from '../../../shared/protocol/launch.ts';
import { type ControlPlane, controlPlane, SUBNET } from '../../support/control-plane.ts';
import { heard, outsideOf } from '../../support/inbox.ts';
import { launchableClass, launchRequestIn } from '../../support/launch-fixtures.ts';

const TYPES = ['m5.large', 'm6g.large', 'g5.xlarge', 'inf2.xlarge'];

/** Lookups are cached for a minute, which passes here. */
async function selected(plane: ControlPlane, nodeClass: NodeClass): Promise<string[]> {
  await plane.finish(outsideOf(plane).resolveClass('default', 'hash', nodeClass));
  return (await heard(plane, 61)).flatMap((one) => (one.type === 'ClassResolved' ? (one.status.images ?? []) : []));
}

/** The image that each type is reported to boot, which must be the one that it did. */
async function booted(plane: ControlPlane, changes: Partial<LaunchRequest> = {}, types = TYPES): Promise<string[]> {
  const images: string[] = [];
  for (const type of types) {
    const id = `launch-${plane.machines.length}`;
    const request = launchRequestIn(SUBNET, { id, count: 1, instanceTypes: [type], ...changes });
    const { instances } = FleetResult.parse(await plane.invoke('launch', { request }));
    expect(instances).toMatchObject([{ instanceType: type, imageId: plane.machines.at(-1)?.imageId }]);
    images.push(instances[0]?.imageId ?? '');
  }
  return images;
}

test.each<[NodeClass['amiTerms'], boolean]>([
  [[{ alias: 'al2023@latest' }], true],
  [[{ name: 'golden-*' }], true],
  [[{ alias: 'al2023@v20260101' }], false],
  [[{ id: 'ami-0123' }], false],
])('%j lists every image that it boots, and follows a new release: %s', async (amiTerms, follows) => {
  const plane = controlPlane();
  const nodeClass = launchableClass({ amiTerms });
  const before = await booted(plane, { nodeClass });
  expect(await selected(plane, nodeClass)).toEqual(expect.arrayContaining(before));
  plane.aws.images.publish();
  const now = await selected(plane, nodeClass);
  expect(now).toEqual(expect.arrayContaining(await booted(plane, { nodeClass })));
  expect(before.filter((id) => now.includes(id))).toEqual(follows ? [] : before);
});

test('each type boots the pinned image of its architecture and variant', async () => {
  const plane = controlPlane();
  const good = await booted(plane);
  expect(new Set(good).size).toBe(TYPES.length);
  plane.aws.images.publish();
  await plane.clock.advance(61_000);
  expect(await booted(plane, { imageIds: good.toReversed() })).toEqual(good);
});

test('a type that no pinned image suits boots what the class selects', async () => {
  const plane = controlPlane();
  const { all } = plane.aws.images.publish();
  const [plain, ...others] = await booted(plane, { imageIds: [IMAGES.amd64] });
  expect(plain).toBe(IMAGES.amd64);
  expect(all).toEqual(expect.arrayContaining(others));
});

test('a class with images of its own boots a GPU type from its pinned one', async () => {
  const plane = controlPlane();
  plane.aws.images.publish();
  const nodeClass = launchableClass({ amiTerms: [{ name: 'golden-*' }] });
  expect(await booted(plane, { nodeClass, imageIds: [IMAGES.amd64] }, ['g5.xlarge'])).toEqual([IMAGES.amd64]);
});

test('a pinned image that has been deregistered gives way to what the class selects', async () => {
  const plane = controlPlane();
  const { amd64 } = plane.aws.images.publish();
  plane.aws.images.select = () => [];
  expect(await booted(plane, { imageIds: [IMAGES.amd64] }, ['m5.large'])).toEqual([amd64]);
});

test('instances that are recovered by their tag report the image that they did boot', async () => {
  const plane = controlPlane();
  await booted(plane, { id: 'again' }, ['m5.large']);
  plane.aws.images.publish();
  await plane.clock.advance(61_000);
  expect(await booted(plane, { id: 'again' }, ['m5.large'])).toEqual([IMAGES.amd64]);
  expect(plane.machines).toHaveLength(1);
});

test.each([
  ['amazon-eks-node-al2023-x86_64-standard-1.32-v20260101', ['standard']],
  ['amazon-eks-node-al2023-arm64-nvidia-1.32-v20260101', ['nvidia']],
  ['amazon-eks-node-al2023-x86_64-neuron-1.32-v20260101', ['neuron']],
  ['amazon-eks-gpu-node-1.32-v20260101', ['nvidia', 'neuron']],
  ['bottlerocket-aws-k8s-1.32-x86_64-v1.40.0-807acc8b', ['standard', 'neuron']],
  ['bottlerocket-aws-k8s-1.32-nvidia-x86_64-v1.40.0-807acc8b', ['nvidia']],
  ['Windows_Server-2022-English-Core-EKS_Optimized-1.32-2026.01.01', ['standard', 'nvidia', 'neuron']],
])('%s serves %j', (name, variants) => {
  expect(variantsOf(name)).toEqual(variants);
});
