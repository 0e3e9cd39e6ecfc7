"""reckon's C++ API from Python, through bridge.cpp."""

import ctypes as c
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def address(array: Any) -> c.c_void_p:  # noqa: ANN401
    """Of a NumPy array or a PyTorch tensor."""
    return c.c_void_p(array.ctypes.data if isinstance(array, np.ndarray) else array.data_ptr())


def on_device(array: object) -> c.c_bool:
    return c.c_bool(not isinstance(array, np.ndarray))


class Reckon:
    def __init__(self, library: Path, threads: int, simd: str = "auto", cuda: bool = False) -> None:
        self.library = c.CDLL(str(library))
        self.context = c.c_void_p()
        self.call("reckon_context", c.c_bool(cuda), threads, simd.encode(), c.byref(self.context))

    def call(self, name: str, *arguments: object) -> None:
        function = getattr(self.library, name)
        function.restype = c.c_char_p
        if failure := function(*arguments):
            raise RuntimeError(failure.decode())

    def kmeans(
        self,
        points: Any,  # noqa: ANN401
        clusters: int,
        iterations: int,
        starts: Array | None = None,
    ) -> tuple[Array, int]:
        """Returns the centroids and the updates made. Seeds by k-means++ without `starts`."""
        rows, columns = points.shape
        centroids = np.empty((clusters, columns))
        doubles = None if starts is None else np.ascontiguousarray(starts, np.float64)
        done = c.c_int()
        self.call(
            "reckon_kmeans",
            self.context,
            address(points),
            c.c_bool(points.dtype == np.float64),
            on_device(points),
            c.c_int64(rows),
            c.c_int64(columns),
            None if doubles is None else address(doubles),
            clusters,
            iterations,
            address(centroids),
            c.byref(done),
        )
        return centroids, done.value


class PreparedMdp:
    """A model whose CSR row `state * actions + action` holds that action's transitions."""

    def __init__(
        self, reckon: Reckon, offsets: Array, targets: Array, probabilities: Array, rewards: Array
    ) -> None:
        self.reckon = reckon
        self.handle = c.c_void_p()
        states, actions = rewards.shape
        arrays = [offsets.astype(np.int64), targets.astype(np.int32), probabilities, rewards]
        size = c.c_int64()
        reckon.call(
            "reckon_prepare_mdp",
            reckon.context,
            states,
            actions,
            *map(address, arrays),
            c.byref(self.handle),
            c.byref(size),
        )
        self.bytes = size.value

    def sweep(
        self, discount: float, values: object, result: object, policy: object, sweeps: int = 1
    ) -> None:
        self.reckon.call(
            "reckon_sweep",
            self.reckon.context,
            self.handle,
            c.c_double(discount),
            c.c_int64(sweeps),
            on_device(values),
            address(values),
            address(result),
            address(policy),
        )

    def __del__(self) -> None:
        self.reckon.library.reckon_free_mdp(self.handle)
