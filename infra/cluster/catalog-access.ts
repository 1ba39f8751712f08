import type { Stack } from 'aws-cdk-lib';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { CATALOG_KEY } from '../../shared/protocol/wiring.ts';
import { catalogBucketName } from '../names.ts';
import { allow } from '../policy.ts';

/** What a function needs to read the base stack's catalog. */
export function catalogAccess(stack: Stack): { environment: Record<string, string>; statements: PolicyStatement[] } {
  const name = catalogBucketName(stack);
  const arn = stack.formatArn({ service: 's3', region: '', account: '', resource: name });
  return {
    environment: { CATALOG_BUCKET: name },
    statements: [allow(['s3:GetObject'], [`${arn}/${CATALOG_KEY}`]), allow(['s3:ListBucket'], [arn])],
  };
}
