"""A gRPC proxy on loopback that shows what libeagerd asks of a worker."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc  # type: ignore
from google.protobuf import empty_pb2, unknown_fields  # type: ignore

# Field numbers of worker.proto.
OPEN, EXECUTE, UPLOAD, ADD_FUNCTION, REMOVE_FUNCTION, RECALL, ADD_FUNCTIONS = (
    1,
    4,
    5,
    11,
    12,
    19,
    20,
)
_WITH_REPLY = {OPEN, 8, 9, 10, 14, 15, RECALL, ADD_FUNCTIONS}
_EXECUTE_REPLY = 5

_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.http2.max_ping_strikes", 0)]


def fields(message: bytes) -> list[tuple[int, Any]]:
    parsed = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [(field.field_number, field.data) for field in parsed]


class Proxy:
    """With `newest_version`, it refuses later protocols as a worker of that version does."""

    def __init__(self, upstream: str, newest_version: int | None = None) -> None:
        self._newest_version = newest_version
        self._channel = grpc.insecure_channel(upstream, [*_OPTIONS, ("grpc.enable_http_proxy", 0)])
        self._server = grpc.server(ThreadPoolExecutor(8), [self], options=_OPTIONS)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()
        self.reset()

    def reset(self) -> None:
        self.bytes_sent = 0
        self.round_trips = 0  # Messages that ask for a reply.
        self.commands: list[tuple[int, Any]] = []

    def close(self) -> None:
        self._server.stop(0).wait()
        self._channel.close()

    def service(self, call: Any) -> Any:
        def relay(requests: Iterator[bytes], context: Any) -> Iterator[bytes]:
            first = next(requests)
            if call.method.endswith("/Session") and self._is_too_new(first):
                context.abort(grpc.StatusCode.FAILED_PRECONDITION, "no such protocol version")
            with contextlib.suppress(grpc.RpcError):
                yield from self._channel.stream_stream(call.method)(self._count(first, requests))

        return grpc.stream_stream_rpc_method_handler(relay)

    def _is_too_new(self, request: bytes) -> bool:
        opening = dict(fields(fields(request)[0][1]))[OPEN]
        return bool(self._newest_version and dict(fields(opening))[1] > self._newest_version)

    def _count(self, first: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
        request: bytes | None = first
        while request is not None:
            found = [data for number, data in fields(request) if number == 1]
            commands = [fields(data)[0] for data in found if isinstance(data, bytes)]
            self.bytes_sent += len(request)
            self.commands += commands
            self.round_trips += any(
                kind in _WITH_REPLY or (kind == EXECUTE and _EXECUTE_REPLY in dict(fields(data)))
                for kind, data in commands
            )
            yield request
            request = next(rest, None)
