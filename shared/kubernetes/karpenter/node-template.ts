import * as z from 'zod';
import { Labels } from '../../model/labels.ts';
import type { NodeClass, SelectorTerm } from '../../model/node-classes.ts';
import { defined } from '../metadata.ts';
import { type ReadContext, reader } from '../reader.ts';
import { ignored } from '../schema-walk.ts';
import { OldAmiFamily, oldImages } from './images.ts';
import { InstanceSettings, instanceSettingsOf } from './instance-settings.ts';
import { ClassMetadata, classFacts } from './node-class.ts';

const Selector = Labels.refine((selector) => Object.keys(selector).length > 0, 'must not be empty');

/** The spec of an AWSNodeTemplate, which is also a Provisioner's inline `provider`. */
export const ProviderSpec = InstanceSettings.extend({
  apiVersion: z.string().optional(),
  kind: z.string().optional(),
  amiFamily: OldAmiFamily.default('AL2'),
  amiSelector: Labels.optional(),
  subnetSelector: Selector,
  securityGroupSelector: Selector.optional(),
  launchTemplate: ignored(z.string()),
});

function commaList(text: string | undefined): (string | undefined)[] {
  return text?.split(',').map((item) => item.trim()) ?? [undefined];
}

/** Comma lists multiply out into terms, as terms are ORed. */
function termsOf(selector: Labels = {}): SelectorTerm[] {
  if (Object.keys(selector).length === 0) return [];
  const { 'aws-ids': oldIds, 'aws::ids': ids = oldIds, 'aws::name': names, 'aws::owners': owners, ...rest } = selector;
  const tags = Object.keys(rest).length > 0 ? rest : undefined;
  return commaList(ids).flatMap((id) =>
    commaList(names).flatMap((name) => commaList(owners).map((owner) => defined({ id, name, owner, tags }))),
  );
}

export function providerFields(
  spec: z.infer<typeof ProviderSpec>,
  at: string,
  context: ReadContext,
): Omit<NodeClass, 'prefixDelegation'> {
  const settings = instanceSettingsOf(spec, 2, context);
  const images = { family: spec.amiFamily, terms: termsOf(spec.amiSelector), disks: settings.disks };
  if (!spec.securityGroupSelector)
    context.warn(`${at}.securityGroupSelector`, 'is missing, and nodes need a security group');
  return {
    kind: 'AWSNodeTemplate',
    ...settings,
    ...oldImages(images, `${at}.amiSelector`, context),
    subnetTerms: termsOf(spec.subnetSelector),
    securityGroupTerms: termsOf(spec.securityGroupSelector),
    kubelet: {},
    instanceStoreRaid: false,
  };
}

export const nodeTemplateReader = reader({
  scope: 'cluster',
  complete: true,
  schema: z.object({ metadata: ClassMetadata, spec: ProviderSpec }),
  read: ({ metadata, spec }, context) => classFacts(metadata, providerFields(spec, 'spec', context)),
});
