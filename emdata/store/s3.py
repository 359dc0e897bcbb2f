"""Objects in an S3 bucket, behind as much of `pathlib.Path` as a store needs.

A path is its URL and nothing more, so a pickled one holds no secret. Each process finds its own
credentials and endpoint, in the usual places of AWS's tools. s3fs loads on the first request.
"""

import base64
import errno
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from emdata.errors import EmdataError

REQUESTS = 16  # at a time

_URL = re.compile(r"(?i:s3)://([\w.-]+)((?:/[^/]*)*)", re.ASCII)
_PATIENCE_S = 15  # for a request that carries no data
# aiohttp times only the wait for an answer, so a body that the server stops taking needs a limit.
_UPLOAD_S, _SLOWEST_BYTES_PER_S = 300, 5_000
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
_ENDPOINT = "AWS_ENDPOINT_URL"


class S3Error(EmdataError):
    """A bucket cannot be reached, or refuses. That says nothing of the data in it."""


@dataclass(frozen=True, order=True)
class S3Path:
    """An object, or a prefix of objects. `content` is the object's, if it was read ahead."""

    bucket: str
    parts: tuple[str, ...]
    content: bytes | None = field(default=None, compare=False)

    @classmethod
    def parse(cls, url: str) -> "S3Path":
        found = _URL.fullmatch(url)
        parts = tuple(filter(None, found[2].split("/"))) if found else ()
        if not found or {".", ".."} & set(parts) or "?" in url:
            # It is not repeated, as it may hold a secret.
            raise EmdataError(
                "An S3 store is written s3://bucket/prefix, with no key, port, '?' or '..' in it. "
                f"Credentials go in {_KEYS}, and a server other than AWS in {_ENDPOINT}."
            )
        return cls(found[1], parts)

    def __fspath__(self) -> str:
        return "/".join(["s3:/", self.bucket, *self.parts])

    __str__ = __fspath__

    def __repr__(self) -> str:
        return f"S3Path({str(self)!r})"

    def __truediv__(self, below: str) -> "S3Path":
        return S3Path(self.bucket, (*self.parts, *below.split("/")))

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def parents(self) -> list["S3Path"]:
        return [S3Path(self.bucket, self.parts[:n]) for n in reversed(range(len(self.parts)))]

    def with_name(self, name: str) -> "S3Path":
        return self.parents[0] / name

    def is_dir(self) -> bool:
        page = self._call("list_objects_v2", Prefix=self._prefix, MaxKeys=1)
        return bool(page.get("Contents"))

    def exists(self) -> bool:
        """Whether this is an object."""
        return self.size() is not None

    def size(self) -> int | None:
        """The object's size, or None if there is none."""
        try:
            return int(self._call("head_object", Key=self._key)["ContentLength"])
        except FileNotFoundError:
            return None

    def names(self) -> list[str]:
        """What lies directly under this prefix."""
        found = (
            item.get("Key") or item["Prefix"]
            for page in self._pages(Delimiter="/")
            for item in (*page.get("Contents", ()), *page.get("CommonPrefixes", ()))
        )
        return [key.removeprefix(self._prefix).rstrip("/") for key in found]

    def objects(self) -> dict["S3Path", dict[str, Any]]:
        """Every object under this prefix, with its `Size`, `ETag` and `LastModified`."""
        return {
            S3Path(self.bucket, tuple(item["Key"].split("/"))): item
            for page in self._pages()
            for item in page.get("Contents", ())
            if not item["Key"].endswith("/")  # some tools mark folders so
        }

    def read_bytes(self, start: int | None = None, stop: int | None = None) -> bytes:
        if self.content is not None:
            return self.content[start:stop]
        with _explained(self) as s3:
            return s3.cat_file(str(self), start=start, end=stop)

    def write_bytes(self, data: bytes) -> None:
        """Make the object in one step. The server refuses bytes that changed on the way."""
        md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        limit = _UPLOAD_S + len(data) / _SLOWEST_BYTES_PER_S
        self._call("put_object", limit, Key=self._key, Body=data, ContentMD5=md5)

    def copy_from(self, source: "S3Path") -> None:
        """Make the object from another, within the server."""
        origin = {"Bucket": source.bucket, "Key": source._key}
        self._call("copy_object", _UPLOAD_S, Key=self._key, CopySource=origin)

    def unlink(self) -> None:
        self._call("delete_object", Key=self._key)

    @property
    def _key(self) -> str:
        return "/".join(self.parts)

    @property
    def _prefix(self) -> str:
        return "/".join([*self.parts, ""])

    def _pages(self, **query: str) -> Iterator[dict[str, Any]]:
        # s3fs's own listing goes on to the parent of an empty prefix, which may be off limits.
        while True:
            yield (page := self._call("list_objects_v2", Prefix=self._prefix, **query))
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def _call(self, method: str, limit_s: float | None = None, /, **arguments: Any) -> Any:
        limit_s = limit_s or _PATIENCE_S
        with _explained(self) as s3:
            try:
                return s3.call_s3(method, Bucket=self.bucket, timeout=limit_s, **arguments)
            except TimeoutError as error:
                raise TimeoutError(str(error) or f"nothing came in {limit_s:.0f} s") from None


@cache
def _file_system(process: int, settings: frozenset[tuple[str, str]]) -> Any:
    """One for each process, as a connection cannot cross a fork, and for each AWS setting."""
    try:
        from s3fs import S3FileSystem
    except ImportError:
        raise S3Error(
            "S3 stores need the extra 's3'. In emdata's folder, run: pip install \".[s3]\""
        ) from None
    options = {
        "read_timeout": 60,
        "retries": {"mode": "standard"},
        "max_pool_connections": 4 * REQUESTS,
        # Many servers do not know AWS's newer checksums. All know Content-MD5.
        "request_checksum_calculation": "when_required",
        "response_checksum_validation": "when_required",
    }
    s3 = S3FileSystem(config_kwargs=options, max_concurrency=1, skip_instance_cache=True)
    s3.connect().meta.events.register("before-send.s3", _send_unasked)
    return s3


def _send_unasked(request: Any, **_: Any) -> None:
    """With this header, aiohttp holds a body back for as long as a server does not ask for it."""
    request.headers.pop("Expect", None)


@contextmanager
def _explained(path: S3Path) -> Iterator[Any]:
    """The connection. A missing object raises FileNotFoundError, and other failures `S3Error`."""
    settings = frozenset((key, os.environ[key]) for key in os.environ if key.startswith("AWS_"))
    try:
        yield _file_system(os.getpid(), settings)
    except S3Error:
        raise
    except Exception as error:  # three libraries' own, with no common base
        answer = getattr(error.__cause__, "response", {})
        code = answer.get("Error", {}).get("Code")
        if code in ("NoSuchKey", "404"):
            raise FileNotFoundError(errno.ENOENT, "No such object", str(path)) from None
        status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode")
        raise S3Error(f"Cannot use {path}: {_reason(error, code, status)}") from None


def _reason(error: Exception, code: str | None, status: int | None) -> str:
    from botocore import exceptions as boto

    if code == "NoSuchBucket":
        return f"there is no such bucket. Check its name and {_ENDPOINT}. emdata makes no buckets."
    if status in (401, 403) or "Token" in (code or ""):
        return f"the server refuses access ({code}). Check {_KEYS}, and the bucket's permissions."
    if isinstance(error, boto.NoCredentialsError):
        return f"no credentials were found. Set {_KEYS}. For a public bucket: FSSPEC_S3_ANON=true."
    said = re.sub(r"(?<=://)[^/\s]*@", "", str(error)).rstrip(".")  # without a URL's password
    if isinstance(error, boto.ConnectionError | boto.HTTPClientError | TimeoutError):
        return f"the server does not answer ({said}). Check the network and {_ENDPOINT}."
    if status and status >= 500:
        return f"the server failed ({code}). Try again: a copy resumes where it stopped."
    said = f"the server answers {code}" if code else said
    return f"{said}. Check {_ENDPOINT}, your credentials and your other AWS settings."
