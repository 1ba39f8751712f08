import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import * as z from 'zod';
import { CLUSTER_NAME, StoredLimits } from '../shared/protocol/wiring.ts';

/** Every role and its profile must fit in a function's 4 KB of environment. */
const MAX_NODE_ROLES = 16;

const NodeRole = z
  .string()
  .regex(/^([\w+=,.@-]+\/)*[\w+=,.@-]{1,64}$/, 'expected the name of an IAM role, after its path if it has one');

const KubernetesName = z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, 'expected a DNS label');

export function roleName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

function distinct(values: readonly string[]): boolean {
  return new Set(values).size === values.length;
}

const ClusterConfig = z.strictObject({
  name: z.string().regex(CLUSTER_NAME, 'expected the name of an EKS cluster'),
  nodeRoles: z
    .array(NodeRole)
    .min(1)
    .max(MAX_NODE_ROLES)
    .refine((paths) => distinct(paths.map(roleName)), 'a role is listed twice'),
  oidcProviderArn: z
    .string()
    .regex(/^arn:[a-z-]+:iam::\d{12}:oidc-provider\/[\w./-]+$/, 'expected the ARN of an IAM OIDC provider')
    .optional(),
  agentNamespace: KubernetesName.default('joinery'),
  agentServiceAccount: KubernetesName.default('joinery-agent'),
  amiParameters: z
    .array(z.string().regex(/^[\w./-]+\*?$/, 'expected the name of an SSM parameter, or a prefix and *'))
    .default([]),
  clusterLimits: StoredLimits.default({}),
});
export type ClusterConfig = z.infer<typeof ClusterConfig>;

export const Config = z.strictObject({
  region: z.string().regex(/^[a-z]{2}(-[a-z]+)+-\d+$/, 'expected a Region, such as us-east-1'),
  account: z
    .string('expected 12 digits in quotes')
    .regex(/^\d{12}$/, 'expected 12 digits in quotes')
    .optional(),
  alarmEmail: z.email().optional(),
  clusters: z
    .array(ClusterConfig)
    .min(1)
    .refine((clusters) => distinct(clusters.map(({ name }) => name)), 'a cluster is listed twice'),
});
export type Config = z.infer<typeof Config>;

export class ConfigError extends Error {}

export function loadConfig(file: string): Config {
  try {
    return Config.parse(parse(readFileSync(file, 'utf8')));
  } catch (error) {
    const problem = error instanceof z.ZodError ? `\n${z.prettifyError(error)}` : ` ${(error as Error).message}`;
    throw new ConfigError(`${file}:${problem}`);
  }
}
