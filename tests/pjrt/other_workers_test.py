"""Creating a PJRT client on a worker that cannot serve one."""

import ctypes
import os
from unittest import mock

from tests.interop import cluster
from tests.session.proxy import Proxy

# Places in PJRT_Api, in words.
ERROR_MESSAGE, CLIENT_CREATE = 6, 15


def call(place, *fields):
    """Returns the function's result, and its arguments as it leaves them."""
    get_api = ctypes.CDLL(os.environ["EAGERD_LIBRARY"]).GetPjrtApi
    get_api.restype = ctypes.POINTER(ctypes.c_void_p)
    arguments = (ctypes.c_size_t * 16)(128, 0, *fields)
    return ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p)(get_api()[place])(
        arguments
    ), arguments


def refusal_at(address):
    with mock.patch.dict(os.environ, EAGERD_TARGET=address):
        error, _ = call(CLIENT_CREATE)
    _, told = call(ERROR_MESSAGE, error)
    return ctypes.string_at(told[3], told[4]).decode()


class OtherWorkersTest(cluster.TestCase):
    def test_an_older_eagerd(self):
        [worker] = self.start(cluster.Eagerd())
        older = Proxy(worker.address, newest_version=3)
        self.addCleanup(older.close)
        self.assertIn(f"at {older.address} is too old for PJRT", refusal_at(older.address))

    def test_a_stock_server(self):
        [server] = self.start(cluster.StockServer())
        self.assertIn("PJRT needs eagerd", refusal_at(server.address))
