import { GetObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { tool } from "toolcrib";

export const run = tool({ description: "Signed S3 requests: put an object, get it, and miss one." }, async () => {
  const s3 = new S3Client({
    endpoint: process.env.API_URL,
    region: "eu-west-1",
    credentials: { accessKeyId: "dummy", secretAccessKey: process.env.API_KEY },
    forcePathStyle: true,
  });
  const object = { Bucket: "reports", Key: "q1.csv" };
  const put = await s3.send(
    new PutObjectCommand({ ...object, Body: "town,sales\nZürich,12\n", Metadata: { owner: "ada" } }),
  );
  const got = await s3.send(new GetObjectCommand(object));
  const body = await got.Body.transformToString();
  const missing = await s3
    .send(new GetObjectCommand({ ...object, Key: "absent.csv" }))
    .catch((error) => [error.name, error.message]);
  return { etag: put.ETag, body, metadata: got.Metadata, modified: got.LastModified, missing };
});
