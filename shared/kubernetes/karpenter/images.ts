import * as z from 'zod';
import { AmiFamily, type Disk, type NodeClass, type SelectorTerm } from '../../model/node-classes.ts';
import { InputError } from '../input-error.ts';
import { quoted } from '../parse.ts';
import type { ReadContext } from '../reader.ts';

export function familyOfAlias(alias: string): AmiFamily | undefined {
  const name = alias.split('@')[0];
  return AmiFamily.options.find((family) => family !== 'Custom' && family.toLowerCase() === name);
}

export const Alias = z
  .string()
  .refine((alias) => /^[^@]+@[^@]+$/.test(alias) && familyOfAlias(alias), {
    error: ({ input }) => `${quoted(input)} is not FAMILY@VERSION, as in al2023@latest or bottlerocket@v1.30.0`,
  })
  .refine((alias) => !alias.startsWith('windows') || alias.endsWith('@latest'), 'Windows images can only be @latest');

export const OldAmiFamily = z.enum([...AmiFamily.options, 'Ubuntu']);

const UBUNTU_DISK: Disk = {
  deviceName: '/dev/sda1',
  rootVolume: true,
  sizeBytes: 20 * 2 ** 30,
  volumeType: 'gp3',
  encrypted: true,
};

/** Before v1, a family without terms meant its latest image, and Ubuntu was a family that boots as AL2 does. */
export function oldImages(
  { family, terms, disks }: { family: z.infer<typeof OldAmiFamily>; terms: SelectorTerm[]; disks: Disk[] },
  termsField: string,
  { object }: ReadContext,
): Pick<NodeClass, 'amiFamily' | 'amiTerms' | 'disks'> {
  if (terms.length === 0 && (family === 'Custom' || family === 'Ubuntu')) {
    throw new InputError({ object, field: termsField, message: `is required when amiFamily is ${family}` });
  }
  if (family === 'Ubuntu')
    return { amiFamily: 'AL2', amiTerms: terms, disks: disks.length > 0 ? disks : [UBUNTU_DISK] };
  return {
    amiFamily: family,
    amiTerms: terms.length > 0 ? terms : [{ alias: `${family.toLowerCase()}@latest` }],
    disks,
  };
}
