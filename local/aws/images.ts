import { contentHash } from '../../shared/model/hash.ts';

type Arch = 'amd64' | 'arm64';

export interface Image {
  readonly imageId: string;
  readonly name: string;
  readonly arch: Arch;
  readonly variant: string;
  readonly release: number;
  readonly creationDate: string;
}

/** The standard image of each architecture, and in `all` the GPU variants too. */
export type Release = Readonly<Record<Arch, string>> & { readonly all: readonly string[] };

/** The standard images of the first release. */
export const IMAGES = { amd64: 'ami-000000000000ad064', arm64: 'ami-000000000000a0064' } as const;
export const EC2_ARCHITECTURE = { amd64: 'x86_64', arm64: 'arm64' } as const;

const VARIANTS = ['standard', 'nvidia', 'neuron'];
const FOLLOWS_RELEASES = /\/recommended\/|\/latest\/|\/ami-windows-latest\//;

function imageOf(release: number, arch: Arch, variant: string): Image {
  const name = `amazon-eks-node-al2023-${EC2_ARCHITECTURE[arch]}-${variant}-1.32-v${release}`;
  const imageId = release === 0 && variant === 'standard' ? IMAGES[arch] : `ami-0${contentHash(name)}`;
  return {
    imageId,
    name,
    arch,
    variant,
    release,
    creationDate: new Date(Date.UTC(2026, 0, 1 + release)).toISOString(),
  };
}

function variantIn(parameter: string): string {
  return /nvidia|-gpu\//.test(parameter) ? 'nvidia' : (VARIANTS.find((one) => parameter.includes(one)) ?? 'standard');
}

/** One line of releases, which serves every family. */
export class Images {
  readonly #all: Image[] = [];
  #latest = -1;

  constructor() {
    this.publish();
  }

  publish(): Release {
    const release = ++this.#latest;
    const images = (['amd64', 'arm64'] as const).flatMap((arch) => VARIANTS.map((one) => imageOf(release, arch, one)));
    this.#all.push(...images);
    const standard = (arch: Arch): string => imageOf(release, arch, 'standard').imageId;
    return { amd64: standard('amd64'), arm64: standard('arm64'), all: images.map(({ imageId }) => imageId) };
  }

  byId(id: string): Image | undefined {
    return this.#all.find(({ imageId }) => imageId === id);
  }

  /** What a public SSM parameter names. That of a fixed version stays with the first release. */
  inParameter(name: string): string {
    const release = FOLLOWS_RELEASES.test(name) ? this.#latest : 0;
    return imageOf(release, name.includes('arm64') ? 'arm64' : 'amd64', variantIn(name)).imageId;
  }

  /** An id from a user's account could be of either architecture, so it finds both of the first release. */
  select(ids: readonly string[] | undefined): Image[] {
    const standard = this.#all.filter(({ variant }) => variant === 'standard');
    return ids?.flatMap((id) => this.byId(id) ?? standard.filter(({ release }) => release === 0)) ?? standard;
  }
}
