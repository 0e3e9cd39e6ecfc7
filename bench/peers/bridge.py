"""reckon's C++ API from Python, through bridge.cpp."""

import ctypes as c
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def address(array: Any) -> int:  # noqa: ANN401
    """Of a NumPy array or a PyTorch tensor."""
    return int(array.ctypes.data if isinstance(array, np.ndarray) else array.data_ptr())


POINTER, BOOL, INT, INDEX = c.c_void_p, c.c_bool, c.c_int, c.c_int64
SIGNATURES: dict[str, list[Any]] = {
    "reckon_context": [BOOL, INT, c.c_char_p, POINTER],
    "reckon_kmeans": [POINTER] * 2 + [BOOL, BOOL, INDEX, INDEX, POINTER, INT, INT] + [POINTER] * 2,
    "reckon_prepare_mdp": [POINTER, INT, INT] + [POINTER] * 6,
    "reckon_sweep": [POINTER, POINTER, c.c_double, INDEX, BOOL] + [POINTER] * 3,
}


def check(failure: bytes | None) -> None:
    if failure:
        raise RuntimeError(failure.decode())


class Reckon:
    def __init__(self, library: Path, threads: int, simd: str = "auto", cuda: bool = False) -> None:
        self.library = c.CDLL(str(library))
        for name, parameters in SIGNATURES.items():
            function = getattr(self.library, name)
            function.argtypes, function.restype = parameters, c.c_char_p
        self.context = c.c_void_p()
        check(self.library.reckon_context(cuda, threads, simd.encode(), c.byref(self.context)))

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
        at = address(centroids)
        if starts is not None:
            centroids[:] = starts
        done = c.c_int()
        failure = self.library.reckon_kmeans(
            self.context,
            address(points),
            points.itemsize == 8,
            not isinstance(points, np.ndarray),
            rows,
            columns,
            None if starts is None else at,
            clusters,
            iterations,
            at,
            c.byref(done),
        )
        check(failure)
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
        outputs = c.byref(self.handle), c.byref(size)
        prepare = reckon.library.reckon_prepare_mdp
        check(prepare(reckon.context, states, actions, *map(address, arrays), *outputs))
        self.bytes = size.value

    def sweep(
        self, discount: float, values: object, result: object, policy: object, sweeps: int = 1
    ) -> None:
        on_device = not isinstance(values, np.ndarray)
        arrays = map(address, (values, result, policy))
        sweep = self.reckon.library.reckon_sweep
        check(sweep(self.reckon.context, self.handle, discount, sweeps, on_device, *arrays))

    def __del__(self) -> None:
        self.reckon.library.reckon_free_mdp(self.handle)
