import { GetObjectCommand, HeadObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { ignoring } from './errors.ts';

export interface Bucket {
  get(key: string): Promise<Uint8Array | undefined>;
  head(key: string): Promise<{ etag?: string; modifiedAtMs: number } | undefined>;
  put(key: string, body: Uint8Array): Promise<void>;
}

export function s3Bucket(name: string, clientConfig: object): Bucket {
  const s3 = new S3Client({ ...clientConfig });
  return {
    async get(key) {
      const object = await ignoring(['NoSuchKey'], s3.send(new GetObjectCommand({ Bucket: name, Key: key })));
      return object?.Body?.transformToByteArray();
    },
    async head(key) {
      const object = await ignoring(['NotFound'], s3.send(new HeadObjectCommand({ Bucket: name, Key: key })));
      return object && { etag: object.ETag, modifiedAtMs: object.LastModified?.getTime() ?? 0 };
    },
    async put(key, body) {
      await s3.send(new PutObjectCommand({ Bucket: name, Key: key, Body: body }));
    },
  };
}
