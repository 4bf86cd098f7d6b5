"""The HTTPS server, on loopback and in a thread of its own."""

from __future__ import annotations

import asyncio
import re
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Callable
from weakref import WeakKeyDictionary

from aiohttp import web

from .wire import Reply, Request

IDLE_SECONDS = 5
REQUESTS_PER_CONNECTION = 100


class _CountingServer(web.Server):
    on_connect: Callable[[], None]

    def __call__(self) -> web.RequestHandler:
        self.on_connect()
        return super().__call__()


class Server:
    def __init__(
        self,
        handle: Callable[[Request], Reply | None],
        on_connect: Callable[[], None],
        context: ssl.SSLContext,
        port: int,
    ) -> None:
        self._on_connect = on_connect
        self._handle = handle
        self._served: WeakKeyDictionary[asyncio.Task[None], int] = WeakKeyDictionary()
        self._workers = ThreadPoolExecutor(256, "pvesim")  # a request that waits for a lock keeps its thread
        self._loop = asyncio.new_event_loop()
        try:
            self.port = self._loop.run_until_complete(self._listen(context, port))
        except OSError:
            self._loop.close()
            raise
        self._thread = threading.Thread(target=self._loop.run_forever, name="pvesim", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        asyncio.run_coroutine_threadsafe(self._hang_up(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._workers.shutdown(wait=False)

    async def _listen(self, context: ssl.SSLContext, port: int) -> int:
        self._server = _CountingServer(self._serve, access_log=None, keepalive_timeout=IDLE_SECONDS)
        self._server.on_connect = self._on_connect
        self._runner = web.ServerRunner(self._server, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port, ssl_context=context, backlog=512).start()
        return int(self._runner.addresses[0][1])

    async def _hang_up(self) -> None:
        # A polite TLS close would wait for clients that are not reading.
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()
        await self._runner.cleanup()

    async def _serve(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = {name.lower(): value for name, value in request.headers.items()}
        received = Request(request.method, request.raw_path, headers, await request.content.read())
        connection = request.task
        reply = await self._loop.run_in_executor(self._workers, self._handle, received)
        if reply is None:
            if request.transport:
                request.transport.abort()
            return web.Response()
        response = web.Response(
            status=reply.status,
            reason=re.sub(r"[\x00-\x1f\x7f]", " ", reply.reason),
            body=reply.body,
            headers={"Content-Type": reply.content_type, "Server": "pve-api-daemon/3.0"},
        )
        if len(reply.body) > 1024 and "gzip" in headers.get("accept-encoding", ""):
            response.enable_compression(web.ContentCoding.gzip)
        self._served[connection] = self._served.get(connection, 0) + 1
        if reply.status >= 400 or self._served[connection] >= REQUESTS_PER_CONNECTION:
            response.force_close()
        return response
