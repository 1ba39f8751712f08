export const ACCOUNT = '000000000000';
export const REGION = 'us-east-1';

export function arnOf(service: string, resource: string): string {
  return `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;
}

export function iamArnOf(resource: string): string {
  return `arn:aws:iam::${ACCOUNT}:${resource}`;
}

export function queueUrlOf(name: string): string {
  return `https://sqs.${REGION}.amazonaws.com/${ACCOUNT}/${name}`;
}
