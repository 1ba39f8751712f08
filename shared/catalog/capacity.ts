import type { InstanceType } from '../model/catalog.ts';
import type { AmiFamily, Disk, NodeClass } from '../model/node-classes.ts';
import { parseQuantity } from '../model/quantity.ts';
import type { Resources } from '../model/resources.ts';
import { familyOf, isWindows } from './labels.ts';

const MI = 2 ** 20;
const GI = 2 ** 30;
const STORAGE = 'ephemeral-storage';
/** What the hypervisor and kernel keep of the advertised memory. */
const VM_MEMORY_OVERHEAD = 0.075;
const GRAVITON_RESERVED_MIB = 64;
/** RAID and filesystem metadata take about 0.1% of an array. A request that fell in the gap would never be placed. */
const RAID_USABLE_SHARE = 0.99;
const DEFAULT_DISK_BYTES = 20 * GI;
const WINDOWS_PODS = 110;
const ADDRESSES_PER_PREFIX = 16;
const GPU_RESOURCES: Readonly<Record<string, string>> = {
  nvidia: 'nvidia.com/gpu',
  amd: 'amd.com/gpu',
  habana: 'habana.ai/gaudi',
};

function gp3(deviceName: string, gibibytes: number): Disk {
  return { deviceName, sizeBytes: gibibytes * GI, volumeType: 'gp3', encrypted: true };
}

const LINUX_DISKS = [gp3('/dev/xvda', 20)];
const WINDOWS_DISKS = [gp3('/dev/sda1', 50)];
/** The last disk of each family holds pods' ephemeral storage. */
const DEFAULT_DISKS: Readonly<Record<AmiFamily, Disk[]>> = {
  AL2023: LINUX_DISKS,
  AL2: LINUX_DISKS,
  Bottlerocket: [gp3('/dev/xvda', 4), gp3('/dev/xvdb', 20)],
  Windows2019: WINDOWS_DISKS,
  Windows2022: WINDOWS_DISKS,
  Windows2025: WINDOWS_DISKS,
  Custom: [],
};

export interface PredictedCapacity {
  readonly capacity: Resources;
  readonly allocatable: Resources;
  /** To be given to the kubelet, so that the prediction does not depend on the image's own defaults. */
  readonly kubeReserved: Resources;
  /** Volumes that pods can attach once every network interface is in use. */
  readonly ebsSlots: number;
}

/** The block device mappings of a launch. */
export function disksOf({ disks, amiFamily }: NodeClass): Disk[] {
  return disks.length > 0 ? disks : DEFAULT_DISKS[amiFamily];
}

/** Whether the family publishes an image that boots on the type. */
export function supportsFamily(type: InstanceType, amiFamily: AmiFamily): boolean {
  if (isWindows(amiFamily)) return type.arch === 'amd64' && !type.accelerator;
  return amiFamily !== 'AL2023' || familyOf(type.name) !== 'a1';
}

/** What a node will report, before any node of this type and class has been seen. */
export function predictCapacity(type: InstanceType, nodeClass: NodeClass): PredictedCapacity {
  const { kubelet } = nodeClass;
  const cpu = type.vcpus * 1000;
  const visibleMiB = type.memoryMiB - (type.arch === 'arm64' ? GRAVITON_RESERVED_MIB : 0);
  const memory = (visibleMiB - Math.ceil(visibleMiB * VM_MEMORY_OVERHEAD)) * MI;
  const storage = storageBytes(type, nodeClass);
  const pods = maxPods(type, nodeClass);
  const capacity: Record<string, number> = { cpu, memory, 'ephemeral-storage': storage, pods };
  addExtendedResources(capacity, type, nodeClass.amiFamily);

  const kubeReserved = {
    cpu: reservedMillicores(type.vcpus),
    memory: (255 + 11 * podsToReserveFor(type, nodeClass, pods)) * MI,
    'ephemeral-storage': GI,
    ...kubelet.kubeReserved,
  };
  const memoryThreshold = evictionThreshold(kubelet.evictionHard?.['memory.available'], memory) ?? 100 * MI;
  const diskThreshold = evictionThreshold(kubelet.evictionHard?.['nodefs.available'], storage) ?? storage * 0.1;
  const system = kubelet.systemReserved;
  const allocatable = { ...capacity };
  allocatable.cpu = Math.max(0, cpu - kubeReserved.cpu - (system?.cpu ?? 0));
  allocatable.memory = Math.max(0, memory - kubeReserved.memory - (system?.memory ?? 0) - memoryThreshold);
  allocatable[STORAGE] = Math.max(
    0,
    storage - kubeReserved[STORAGE] - (system?.[STORAGE] ?? 0) - Math.ceil(diskThreshold),
  );
  return { capacity, allocatable, kubeReserved, ebsSlots: ebsSlots(type, nodeClass) };
}

/** 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest. */
function reservedMillicores(vcpus: number): number {
  if (vcpus <= 2) return 50 + 10 * vcpus;
  return vcpus <= 4 ? 60 + 5 * vcpus : 70 + Math.floor(2.5 * vcpus);
}

function evictionThreshold(written: string | undefined, capacity: number): number | undefined {
  if (written === undefined) return undefined;
  if (!written.endsWith('%')) return parseQuantity('memory', written);
  const percent = Number.parseFloat(written);
  // To the kubelet, 100% turns the signal off.
  return percent === 100 ? 0 : Math.ceil((capacity * percent) / 100);
}

/** Each interface keeps one address for itself. The two extra pods are the CNI and kube-proxy, on the host network. */
function addressablePods(type: InstanceType, addressesPerSlot: number): number {
  return type.enis * (type.addressesPerEni - 1) * addressesPerSlot + 2;
}

function usesPrefixes(type: InstanceType, nodeClass: NodeClass): boolean {
  return nodeClass.prefixDelegation && type.hypervisor !== 'xen';
}

function defaultPods(type: InstanceType, nodeClass: NodeClass): number {
  if (isWindows(nodeClass.amiFamily)) return WINDOWS_PODS;
  if (!usesPrefixes(type, nodeClass)) return addressablePods(type, 1);
  // The ceilings that EKS recommends.
  return Math.min(addressablePods(type, ADDRESSES_PER_PREFIX), type.vcpus > 30 ? 250 : 110);
}

function maxPods(type: InstanceType, nodeClass: NodeClass): number {
  const { maxPods, podsPerCore } = nodeClass.kubelet;
  const pods = maxPods ?? defaultPods(type, nodeClass);
  return podsPerCore && nodeClass.amiFamily !== 'Bottlerocket' ? Math.min(pods, podsPerCore * type.vcpus) : pods;
}

/** Amazon Linux reserves memory for the pods that the type has addresses for, whatever `maxPods` says. */
function podsToReserveFor(type: InstanceType, nodeClass: NodeClass, pods: number): number {
  const { amiFamily } = nodeClass;
  const followsMaxPods = amiFamily === 'Bottlerocket' || isWindows(amiFamily) || usesPrefixes(type, nodeClass);
  return followsMaxPods ? pods : addressablePods(type, 1);
}

function storageBytes(type: InstanceType, nodeClass: NodeClass): number {
  const { disks, amiFamily } = nodeClass;
  if (nodeClass.instanceStoreRaid && type.instanceStoreGB > 0 && !isWindows(amiFamily)) {
    return Math.floor(type.instanceStoreGB * 1e9 * RAID_USABLE_SHARE);
  }
  const standard = DEFAULT_DISKS[amiFamily].at(-1);
  const root = disks.find((disk) => disk.rootVolume);
  const data = standard ? disks.find((disk) => disk.deviceName === standard.deviceName) : disks.at(-1);
  return root?.sizeBytes ?? data?.sizeBytes ?? standard?.sizeBytes ?? DEFAULT_DISK_BYTES;
}

function addExtendedResources(capacity: Record<string, number>, type: InstanceType, amiFamily: AmiFamily): void {
  const { gpu, accelerator } = type;
  const gpuResource = gpu && GPU_RESOURCES[gpu.manufacturer];
  if (gpuResource && gpu.count > 0) capacity[gpuResource] = gpu.count;
  if (accelerator?.neuronCores) {
    capacity['aws.amazon.com/neuron'] = accelerator.count;
    capacity['aws.amazon.com/neuroncore'] = accelerator.neuronCores;
  }
  if (isWindows(amiFamily)) {
    capacity['vpc.amazonaws.com/PrivateIPv4Address'] = type.addressesPerEni - 1;
    return;
  }
  if (type.efas > 0) capacity['vpc.amazonaws.com/efa'] = type.efas;
  if (type.branchEnis > 0) capacity['vpc.amazonaws.com/pod-eni'] = type.branchEnis;
}

function ebsSlots(type: InstanceType, nodeClass: NodeClass): number {
  // The image's own volumes are attached whether or not the class maps them.
  const unmapped = DEFAULT_DISKS[nodeClass.amiFamily].filter(
    ({ deviceName }) => !nodeClass.disks.some((disk) => disk.deviceName === deviceName),
  );
  const volumes = Math.max(1, nodeClass.disks.length + unmapped.length);
  return Math.max(1, type.ebsSlots - volumes - (type.ebsSlotsShared ? type.enis - 1 : 0));
}
