import { type AttributeValue, DynamoDB, paginateQuery } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { describe, expect, test } from 'vitest';
import { iamArnOf } from '../../../local/aws/account.ts';
import { compileCondition } from '../../../local/aws/dynamodb-expression.ts';
import { roleResource, testAccount } from '../../support/embedded.ts';

describe('DynamoDB', () => {
  const TableName = 'log';
  const Properties = {
    TableName,
    KeySchema: [{ AttributeName: 'pk' }, { AttributeName: 'sk' }],
    AttributeDefinitions: [
      { AttributeName: 'pk', AttributeType: 'S' },
      { AttributeName: 'sk', AttributeType: 'N' },
    ],
  };
  const connect = (): DynamoDB =>
    new DynamoDB(testAccount({ Log: { Type: 'AWS::DynamoDB::Table', Properties } }).admin);
  const key = (sk: number, pk = 'a'): Record<string, AttributeValue> => ({ pk: { S: pk }, sk: { N: String(sk) } });

  test('a conditional write keeps out every other writer', async () => {
    const client = connect();
    const write = (writer: string): Promise<unknown> =>
      client.putItem({
        TableName,
        Item: { ...key(1), writer: { S: writer } },
        ConditionExpression: 'attribute_not_exists(sk) OR #writer = :writer',
        ExpressionAttributeNames: { '#writer': 'writer' },
        ExpressionAttributeValues: { ':writer': { S: writer } },
        ReturnValuesOnConditionCheckFailure: 'ALL_OLD',
      });
    await write('first');
    await write('first');
    await expect(write('second')).rejects.toMatchObject({
      name: 'ConditionalCheckFailedException',
      Item: { writer: { S: 'first' } },
    });
    expect((await client.getItem({ TableName, Key: key(1) })).Item?.writer).toEqual({ S: 'first' });
    expect((await client.getItem({ TableName, Key: key(2) })).Item).toBeUndefined();
  });

  test('a query pages at 1 MB, in numeric order', async () => {
    const client = connect();
    for (const at of [key(10), key(2), key(1), key(30), key(4), key(3, 'b')]) {
      await client.putItem({ TableName, Item: { ...at, body: { B: Buffer.alloc(400_000) } } });
    }
    const query = {
      TableName,
      KeyConditionExpression: 'pk = :pk AND sk > :after',
      ExpressionAttributeValues: { ':pk': { S: 'a' }, ':after': { N: '1' } },
    };
    const pages: unknown[] = [];
    for await (const { Items } of paginateQuery({ client }, query)) pages.push(Items?.map(({ sk }) => sk?.N));
    expect(pages).toEqual([['2', '4', '10'], ['30']]);
  });

  test('an item over 400 KB, or without its key, is refused', async () => {
    const client = connect();
    await expect(
      client.putItem({ TableName, Item: { ...key(1), body: { B: Buffer.alloc(400 * 1024) } } }),
    ).rejects.toThrow('size');
    await expect(client.putItem({ TableName, Item: { pk: { S: 'a' } } })).rejects.toThrow('The key sk');
  });

  test.each([
    ['n BETWEEN :one AND :one AND attribute_exists(n)', true],
    ['n = :one OR n < :one AND n > :one', true],
    ['(n = :one OR n < :one) AND n > :one', false],
    ['absent <= :one', false],
  ])('%s is %s', (expression, expected) => {
    expect(compileCondition(expression, { ExpressionAttributeValues: { ':one': { N: '1' } } })({ n: { N: '1' } })).toBe(
      expected,
    );
  });

  test.each(['size(n) > n', 'a.b = n', 'NOT n = n', 'n IN (n)'])('%s is refused as not modelled', (expression) => {
    expect(() => compileCondition(expression, {})).toThrow('does not model');
  });
});

describe('S3', () => {
  const Bucket = 'bucket';
  const resources = { Bucket: { Type: 'AWS::S3::Bucket', Properties: { BucketName: Bucket } } };

  test('an object comes back as it was stored, with its ETag', async () => {
    const client = new S3(testAccount(resources).admin);
    const [Key, Body] = ['a b/ü&<.gz', Uint8Array.of(0, 255, 128)];
    const { ETag } = await client.putObject({ Bucket, Key, Body });
    expect(await (await client.getObject({ Bucket, Key })).Body?.transformToByteArray()).toEqual(Body);
    expect(await client.headObject({ Bucket, Key })).toMatchObject({ ETag, LastModified: new Date() });
    await expect(client.getObject({ Bucket, Key, IfNoneMatch: ETag })).rejects.toMatchObject({
      $metadata: { httpStatusCode: 304 },
    });
    await expect(client.putObject({ Bucket, Key, Body, IfNoneMatch: '*' })).rejects.toMatchObject({
      name: 'PreconditionFailed',
    });
  });

  test('a listing is sorted and paged', async () => {
    const client = new S3(testAccount(resources).admin);
    for (const Key of ['s/3', 's/1&', 'other', 's/2']) await client.putObject({ Bucket, Key, Body: Key });
    const first = await client.listObjectsV2({ Bucket, Prefix: 's/', MaxKeys: 2 });
    const second = await client.listObjectsV2({ Bucket, Prefix: 's/', ContinuationToken: first.NextContinuationToken });
    expect([first, second].map(({ Contents }) => Contents?.map(({ Key }) => Key))).toEqual([['s/1&', 's/2'], ['s/3']]);
  });

  test('only a caller that may list the bucket learns that a key is missing', async () => {
    const Reader = roleResource('reader', { Effect: 'Allow', Action: 's3:GetObject', Resource: '*' });
    const { admin, gateway } = testAccount({ ...resources, Reader });
    const reader = gateway.clientConfig({ name: 'reader', principal: iamArnOf('role/reader') });
    const missing = { Bucket, Key: 'missing' };
    await expect(new S3(admin).getObject(missing)).rejects.toMatchObject({ name: 'NoSuchKey' });
    await expect(new S3(admin).headObject(missing)).rejects.toMatchObject({ name: 'NotFound' });
    await expect(new S3(reader).getObject(missing)).rejects.toMatchObject({ name: 'AccessDenied' });
  });
});
