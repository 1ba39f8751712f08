import { expect, test } from 'vitest';
import { builtInCatalog } from '../../../shared/catalog/built-in.ts';
import { catalogFromEc2, type Ec2Sources } from '../../../shared/catalog/from-ec2.ts';
import { fromTable, toTable } from '../../../shared/catalog/table.ts';

const DESCRIBED = {
  InstanceType: 'z9.large',
  Hypervisor: 'nitro',
  SupportedUsageClasses: ['on-demand'],
  VCpuInfo: { DefaultVCpus: 2 },
  MemoryInfo: { SizeInMiB: 8192 },
  ProcessorInfo: { SupportedArchitectures: ['i386', 'x86_64'], Manufacturer: 'Intel', SustainedClockSpeedInGhz: 3.1 },
  NetworkInfo: {
    DefaultNetworkCardIndex: 0,
    MaximumNetworkInterfaces: 5,
    Ipv4AddressesPerInterface: 10,
    NetworkCards: [{ MaximumNetworkInterfaces: 3, BaselineBandwidthInGbps: 0.75 }, { MaximumNetworkInterfaces: 2 }],
  },
  EbsInfo: { MaximumEbsAttachments: 27, AttachmentLimitType: 'shared' },
};

function sources(type: object = {}, rest: Partial<Ec2Sources> = {}): Ec2Sources {
  return {
    region: 'eu-west-1',
    instanceTypes: [{ ...DESCRIBED, ...type }],
    offerings: { 'z9.large': ['eu-west-1b', 'eu-west-1-waw-1a', 'eu-west-1a'] },
    zones: { 'eu-west-1a': 'euw1-az1', 'eu-west-1b': 'euw1-az2' },
    onDemandPrices: { 'z9.large': 0.1 },
    spotPrices: { 'z9.large': 0.03 },
    ...rest,
  };
}

test("reads a type, with the default card's interfaces, the account's zones and the prices that it is sold at", () => {
  const [type] = catalogFromEc2(sources()).types;
  expect(type).toMatchObject({
    arch: 'amd64',
    cpuMhz: 3100,
    networkMbps: 750,
    enis: 3,
    branchEnis: 7,
    zones: ['eu-west-1a', 'eu-west-1b'],
  });
  expect(type?.prices).toEqual({ 'on-demand': 0.1 });
});

test('leaves out Macs', () => {
  expect(catalogFromEc2(sources({ ProcessorInfo: { SupportedArchitectures: ['arm64_mac'] } })).types).toEqual([]);
});

const shared = (slots: number): object => ({
  EbsInfo: { MaximumEbsAttachments: slots, AttachmentLimitType: 'shared' },
});

test.each([
  [{ Hypervisor: 'xen', ...shared(40) }, 39, false],
  [{ BareMetal: true, ...shared(31) }, 31, true],
  [{ BareMetal: true, ...shared(79) }, 79, false],
  [{ EbsInfo: {} }, 27, true],
])('counts EBS slots as the driver does for %j', (type, ebsSlots, ebsSlotsShared) => {
  expect(catalogFromEc2(sources(type)).types).toMatchObject([{ ebsSlots, ebsSlotsShared }]);
});

test('a stated EBS limit goes before the rule', () => {
  const ebsLimits = { 'z9.large': { MaximumEbsAttachments: 12, AttachmentLimitType: 'dedicated' } };
  expect(catalogFromEc2(sources({}, { ebsLimits })).types).toMatchObject([{ ebsSlots: 12, ebsSlotsShared: false }]);
});

test.each([
  [sources({ VCpuInfo: {} }), /^instanceTypes z9.large.VCpuInfo.DefaultVCpus: /],
  [sources({ InstanceType: 7 }), /^instanceTypes 0.InstanceType: /],
  [sources({}, { instanceTypes: { InstanceTypes: [] } }), /^instanceTypes: .*array/],
  [sources({}, { instanceTypes: [DESCRIBED, DESCRIBED] }), /^instanceTypes z9.large: listed twice/],
  [sources({}, { spotPrices: { 'z9.large': '0.03' } }), /^spotPrices z9.large: .*number/],
  [sources({}, { onDemandPrices: { 'z9.large': -1 } }), /^onDemandPrices z9.large: /],
])('malformed input is named: %#', (input, message) => {
  expect(() => catalogFromEc2(input)).toThrow(message);
});

test('the table keeps every fact', () => {
  for (const catalog of [builtInCatalog(), catalogFromEc2(sources())])
    expect(fromTable(toTable(catalog))).toEqual(catalog);
});
