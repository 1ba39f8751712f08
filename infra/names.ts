import type { Stack } from 'aws-cdk-lib';
import { contentHash } from '../shared/model/hash.ts';

// Cluster stacks find the base stack's resources by these names. Exports would lock the stacks together.
export const BASE_STACK_NAME = 'Joinery';
export const BUS_NAME = 'joinery';
export const ALARM_TOPIC_NAME = 'joinery-alarms';

export function catalogBucketName({ account, region }: Stack): string {
  return `joinery-catalog-${account}-${region}`;
}

/** A cluster's name may hold underscores, and a stack's may not. The hash keeps `a_b` apart from `a-b`. */
export function clusterStackName(cluster: string): string {
  const legal = cluster.replaceAll('_', '-');
  return `${BASE_STACK_NAME}-${legal === cluster ? cluster : `${legal}-${contentHash(cluster)}`}`;
}
