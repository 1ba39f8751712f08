import type { InstanceType } from '../../shared/model/catalog.ts';
import type { NodeClass } from '../../shared/model/node-classes.ts';
import { ClassProblem } from './problem.ts';

/** What decides which image a type boots. */
export interface Hardware {
  readonly arch: 'x86_64' | 'arm64';
  readonly variant: 'standard' | 'nvidia' | 'neuron';
}

export const ALL_HARDWARE: readonly Hardware[] = (['x86_64', 'arm64'] as const).flatMap((arch) =>
  (['standard', 'nvidia', 'neuron'] as const).map((variant) => ({ arch, variant })),
);

export function hardwareOf({ arch, gpu, accelerator }: InstanceType): Hardware {
  const driverless = accelerator?.manufacturer === 'aws' ? 'neuron' : 'standard';
  return {
    arch: arch === 'amd64' ? 'x86_64' : 'arm64',
    variant: gpu?.manufacturer === 'nvidia' ? 'nvidia' : driverless,
  };
}

/** A class without terms takes its family's latest image. */
export function aliasOf({ amiTerms, amiFamily }: NodeClass): string | undefined {
  if (amiTerms.length === 0) return `${amiFamily.toLowerCase()}@latest`;
  return amiTerms.find((term) => term.alias)?.alias;
}

function al2Path(version: string, kubernetes: string, { arch, variant }: Hardware): string | undefined {
  if (variant !== 'standard' && arch === 'arm64') return undefined;
  const plain = arch === 'arm64' ? '-arm64' : '';
  const suffix = variant === 'standard' ? plain : '-gpu';
  const release = version === 'latest' ? 'recommended' : `amazon-eks${suffix}-node-${kubernetes}-${version}`;
  return `eks/optimized-ami/${kubernetes}/amazon-linux-2${suffix}/${release}`;
}

function pathOf(alias: string, kubernetes: string, hardware: Hardware): string | undefined {
  const { arch, variant } = hardware;
  const [family = '', version = 'latest'] = alias.split('@');
  if (family === 'al2') return al2Path(version, kubernetes, hardware);
  if (family === 'al2023') {
    const pinned = `amazon-eks-node-al2023-${arch}-${variant}-${kubernetes}-${version}`;
    const release = version === 'latest' ? 'recommended' : pinned;
    return `eks/optimized-ami/${kubernetes}/amazon-linux-2023/${arch}/${variant}/${release}`;
  }
  if (family === 'bottlerocket') {
    const flavour = variant === 'nvidia' ? '-nvidia' : '';
    return `bottlerocket/aws-k8s-${kubernetes}${flavour}/${arch}/${version.replace(/^v/, '')}`;
  }
  const year = /^windows(\d{4})$/.exec(family)?.[1];
  if (!year) throw new ClassProblem('UnknownAlias', `spec.amiSelectorTerms: AWS publishes no image for ${alias}`);
  if (arch === 'arm64') return undefined;
  return `ami-windows-latest/Windows_Server-${year}-English-Core-EKS_Optimized-${kubernetes}`;
}

/** The public SSM parameter that holds the image's id, if the family has an image for such hardware. */
export function aliasParameter(alias: string, kubernetesVersion: string, hardware: Hardware): string | undefined {
  const path = pathOf(alias, kubernetesVersion, hardware);
  return path && `/aws/service/${path}/image_id`;
}
