"""A real S3-compatible server on loopback: MinIO, from conda-forge."""

import secrets
from contextlib import asynccontextmanager

from aiohttp import ClientSession, web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from tests.harness.conda import conda_programs
from tests.harness.processes import Process, free_port

ACCESS_KEY, SECRET_KEY = "afterword", "a/secret+key/for-tests"


class S3(Process):
    def __init__(self, folder):
        self.port = free_port()
        self.data = folder / f"s3-{self.port}"
        (self.data / "files").mkdir(parents=True)  # a folder there is a bucket
        command = [conda_programs("minio-server") / "minio", "server", "--address", f"127.0.0.1:{self.port}"]
        env = {
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_DOMAIN": "localhost",
            "HOME": str(folder),
        }
        super().__init__([*command, self.data], folder / f"s3-{self.port}.log", ready="Docs:", env=env)
        self.start()

    def url(self, bucket="files", secret=SECRET_KEY, endpoint=None):
        """Under a new prefix. With the endpoint and the credentials given, the client asks no other host."""
        options = f"endpoint={endpoint or f'http://127.0.0.1:{self.port}'}&region=us-east-1"
        return f"s3://{ACCESS_KEY}:{secret}@{bucket}/{secrets.token_hex(4)}?{options}"


@asynccontextmanager
async def with_no_bulk_delete(s3):
    """Gives the endpoint of a front for it that, like Google Cloud Storage's XML API, deletes only one by one."""

    async def relay(request):
        if "delete" in request.query:
            return web.Response(status=400, text="<Error><Code>InvalidArgument</Code></Error>")
        if request.method == "PUT":
            stored.add(request.path)
        elif request.method == "DELETE" and request.path not in stored:
            return web.Response(status=404, text="<Error><Code>NoSuchKey</Code></Error>")
        url, body = URL(f"http://127.0.0.1:{s3.port}{request.raw_path}", encoded=True), await request.read()
        async with http.request(request.method, url, headers=request.headers, data=body or None) as reply:
            return web.Response(status=reply.status, headers=reply.headers, body=await reply.read())

    stored = set()
    async with ClientSession() as http, RawTestServer(relay) as server:
        yield f"http://127.0.0.1:{server.port}"
