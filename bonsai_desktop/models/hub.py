"""Hugging Face: huggingface_hub for search, listings and hashes; plain HTTP for bytes."""

from __future__ import annotations

import asyncio
import functools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from bonsai_desktop.models.catalogue import HubFile, hub_endpoint
from bonsai_desktop.models.header import Header, parse_header
from bonsai_desktop.system.net import network
from bonsai_desktop.system.processes import tether
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.system.tasks import in_daemon_thread

if TYPE_CHECKING:
    import httpx
    from huggingface_hub import HfApi

T = TypeVar("T")

TOKEN = "huggingface-token"
SECONDS = 30.0
RESULTS = 20
_NAME = r"[A-Za-z0-9][\w.-]*"
# A name from the hub becomes a path here, on any system.
_SAFE_PATH = re.compile(r"(?:[^./\\:*?\"<>|\0][^/\\:*?\"<>|\0]*(?:/|$))+")


@dataclass(frozen=True)
class RepoHit:
    repo: str
    downloads: int


def repo_in(text: str) -> str:
    """owner/name from that, or from the address of any page of a repository; else empty."""
    hosts = rf"(?:{re.escape(hub_endpoint())}|(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co)/"
    match = re.fullmatch(rf"(?:{hosts})?({_NAME}/{_NAME})(?:[/?#:]\S*)?", text.strip())
    return match[1] if match else ""


class Hub:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        # huggingface_hub has one client for the whole process.
        self._one_at_a_time = asyncio.Lock()

    async def token(self) -> str:
        return os.environ.get("HF_TOKEN", "").strip() or await self._secrets.get(TOKEN)

    async def search(self, words: str) -> list[RepoHit]:
        def ask(api: HfApi) -> list[RepoHit]:
            found = api.list_models(search=words, filter="gguf", sort="downloads", limit=RESULTS)
            return [RepoHit(model.id, model.downloads or 0) for model in found if repo_in(model.id)]

        return await self._ask(ask)

    async def files(self, repo: str) -> list[HubFile]:
        """Those for which the hub states a SHA-256, which is all the large ones."""

        def ask(api: HfApi) -> list[HubFile]:
            from huggingface_hub import RepoFile

            return [
                HubFile(repo, "main", file.path, file.lfs.size, file.lfs.sha256)
                for file in api.list_repo_tree(repo, recursive=True)
                if isinstance(file, RepoFile) and file.lfs and _SAFE_PATH.fullmatch(file.path)
            ]

        return await self._ask(ask)

    async def as_it_is_now(self, file: HubFile) -> HubFile:
        """With the hub's size and hash: at its pinned revision, or at main if that is gone."""

        def ask(file: HubFile, api: HfApi) -> HubFile:
            stated = api.get_hf_file_metadata(url=file.url, timeout=SECONDS)
            if not stated.size or not re.fullmatch("[0-9a-f]{64}", stated.etag or ""):
                raise network.login_page()
            revision = stated.commit_hash or file.revision
            return replace(file, revision=revision, size=stated.size, sha256=stated.etag or "")

        try:
            return await self._ask(functools.partial(ask, file))
        except network.GoneError:
            return await self._ask(functools.partial(ask, replace(file, revision="main")))

    async def header(self, parts: Sequence[HubFile]) -> Header:
        """Read by Range, so that a model can be judged before it is downloaded."""
        token = await self.token()
        header = await in_daemon_thread(lambda: _remote_header(parts[0], token))
        for part in parts[1:]:
            header = header.joined(
                await in_daemon_thread(functools.partial(_remote_header, part, token))
            )
        return header

    async def _ask(self, question: Callable[[HfApi], T]) -> T:
        endpoint, token = hub_endpoint(), await self.token()

        def ask() -> T:
            import httpx2

            tether.import_between_forks("filelock")
            from huggingface_hub import HfApi, constants, set_client_factory
            from huggingface_hub.errors import HfHubHTTPError

            def refuse_if_busy(response: httpx2.Response) -> None:
                """huggingface_hub would sleep and ask again, for minutes, while all else waits."""
                if response.status_code in (408, 429) or response.status_code >= 500:
                    raise network.refused(endpoint, response.status_code)

            def make_client() -> httpx2.Client:
                client = network.make_client(httpx2.Client, endpoint, SECONDS)
                client.event_hooks = {"response": [refuse_if_busy]}
                return client

            # Or it fetches a list of coding agents, to tell the hub whether it runs in one.
            constants.HF_HUB_DISABLE_TELEMETRY = True
            set_client_factory(make_client)
            try:
                return question(HfApi(endpoint, token or False))
            except HfHubHTTPError as error:
                raise network.refused(endpoint, error.response.status_code) from error
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                raise network.unreachable(endpoint, error) from error
            except (OSError, ValueError, TypeError, KeyError) as error:
                raise network.login_page() from error

        async with self._one_at_a_time:
            return await in_daemon_thread(ask)


def _remote_header(file: HubFile, token: str) -> Header:
    import httpx

    try:
        with network.open_client(file.url, SECONDS) as client:
            return parse_header(_Ranges(client, file.url, token), file.size, file.name)
    except httpx.HTTPError as error:
        raise network.unreachable(file.url, error) from error


class _Ranges:
    def __init__(self, client: httpx.Client, url: str, token: str) -> None:
        self._client, self._url, self._token = client, url, token
        self._position = 0

    def seek(self, offset: int) -> None:
        self._position = offset

    def read(self, size: int) -> bytes:
        start, data = self._position, bytearray()
        headers = {"Range": f"bytes={start}-{start + size - 1}"} | network.bearer(self._token)
        with self._client.stream("GET", self._url, headers=headers) as response:
            if response.status_code not in (200, 206):
                raise network.refused(self._url, response.status_code)
            if response.headers.get("content-type", "").startswith("text/html"):
                raise network.login_page()
            # A server that ignores Range starts from the top.
            skip = start if response.status_code == 200 else 0
            for block in response.iter_raw():
                data += block[skip:]
                skip = max(0, skip - len(block))
                if len(data) >= size:
                    break
        return bytes(data[:size])
