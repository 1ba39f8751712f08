import { familyOf } from './labels.ts';

interface Hardware {
  readonly name: string;
  readonly vcpus: number;
  readonly hypervisor: string;
  readonly bareMetal: boolean;
}

export interface EbsLimit {
  readonly MaximumEbsAttachments: number;
  readonly AttachmentLimitType: 'shared' | 'dedicated';
}

const XEN_LIMIT: EbsLimit = { MaximumEbsAttachments: 39, AttachmentLimitType: 'dedicated' };
const UNLISTED_LIMIT: EbsLimit = { MaximumEbsAttachments: 27, AttachmentLimitType: 'shared' };
const MOST_SHARED_ON_METAL = 31;

/** The EBS CSI driver, whose count is the one that the scheduler obeys, departs from the EC2 API in two ways. */
export function driverEbsLimit(hardware: Hardware, reported: Partial<EbsLimit> = {}): EbsLimit {
  if (hardware.hypervisor === 'xen') return XEN_LIMIT;
  const { MaximumEbsAttachments, AttachmentLimitType } = reported;
  if (!MaximumEbsAttachments || !AttachmentLimitType) return UNLISTED_LIMIT;
  const mislabelled = hardware.bareMetal && MaximumEbsAttachments > MOST_SHARED_ON_METAL;
  return { MaximumEbsAttachments, AttachmentLimitType: mislabelled ? 'dedicated' : AttachmentLimitType };
}

/** Pairs of "up to this many vCPUs" and "this many interfaces, branch and ordinary together". */
type InterfaceSteps = Readonly<Record<number, number>>;

const USUAL_INTERFACES: InterfaceSteps = { 1: 6, 2: 12, 4: 22, 12: 42, 48: 62 };
const MOST_INTERFACES = 122;
const FLEX_INTERFACES: InterfaceSteps = { 2: 6, 4: 12, 8: 22, 16: 42 };
const FEWER_INTERFACES: Readonly<Record<string, InterfaceSteps>> = {
  a1: { 1: 12, 2: 12, 4: 22, 8: 42, 16: 62 },
  g4ad: { 64: 14 },
  g5: { 4: 8, 8: 21, 16: 42 },
  i3en: { 2: 8, 4: 16, 8: 32 },
  i4i: { 4: 10, 8: 30, 16: 60, 96: 120 },
  i7ie: { 2: 22, 12: 31 },
  i8ge: { 2: 22, 12: 31 },
  trn1: { 8: 21 },
  x2iedn: { 4: 15, 8: 31 },
};
const WITHOUT_TRUNKING = /^(t\d|u-)/;

function stepFor(steps: InterfaceSteps | undefined, vcpus: number): number | undefined {
  return Object.entries(steps ?? {}).find(([upTo]) => vcpus <= Number(upTo))?.[1];
}

/**
 * How many pods can have security groups of their own. No API gives this. The rule follows the limits that the VPC
 * resource controller publishes: exact for most types, and too low for a few, which is the safe side.
 */
export function branchEnis({ name, vcpus, hypervisor }: Hardware, enisOnAllCards: number): number {
  if (hypervisor === 'xen' || WITHOUT_TRUNKING.test(name)) return 0;
  const family = familyOf(name);
  const special = family.endsWith('-flex') ? FLEX_INTERFACES : FEWER_INTERFACES[family];
  return Math.max(0, (stepFor(special, vcpus) ?? stepFor(USUAL_INTERFACES, vcpus) ?? MOST_INTERFACES) - enisOnAllCards);
}
