import io
import os

import boto3
from botocore.config import Config


def run() -> dict:
    """Signed S3 requests: put an object, upload one through threads, get both, and miss one."""
    s3 = boto3.client(
        "s3",
        endpoint_url=os.environ["API_URL"],
        region_name="eu-west-1",
        aws_access_key_id="dummy",
        aws_secret_access_key=os.environ["API_KEY"],
        config=Config(s3={"addressing_style": "path"}),
    )
    body = "town,sales\nZürich,12\n".encode()
    put = s3.put_object(Bucket="reports", Key="q1.csv", Body=body, Metadata={"owner": "ada"})
    got = s3.get_object(Bucket="reports", Key="q1.csv")
    s3.upload_fileobj(io.BytesIO(body * 2), "reports", "q2.csv")
    try:
        s3.get_object(Bucket="reports", Key="absent.csv")
    except s3.exceptions.NoSuchKey as error:
        missing = error.response["Error"]
    return {
        "etag": put["ETag"],
        "body": got["Body"].read().decode(),
        "metadata": got["Metadata"],
        "modified": got["LastModified"].isoformat(),
        "uploaded": s3.get_object(Bucket="reports", Key="q2.csv")["Body"].read().decode(),
        "missing": missing,
    }
