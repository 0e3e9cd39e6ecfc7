"""reckon's C++ API from Python, through bridge.cpp."""

import ctypes as c
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
KERNELS = {"linear": 0, "poly": 1, "rbf": 2, "sigmoid": 3}


def address(array: Any) -> int:  # noqa: ANN401
    """Of a NumPy array or a PyTorch tensor."""
    return int(array.ctypes.data if isinstance(array, np.ndarray) else array.data_ptr())


POINTER, BOOL, INT, INDEX = c.c_void_p, c.c_bool, c.c_int, c.c_int64
SIGNATURES: dict[str, list[Any]] = {
    "reckon_context": [BOOL, INT, c.c_char_p, POINTER],
    "reckon_kmeans": [POINTER] * 2 + [BOOL, BOOL, INDEX, INDEX, POINTER, INT, INT] + [POINTER] * 2,
    "reckon_prepare_mdp": [POINTER, INT, INT] + [POINTER] * 6,
    "reckon_sweep": [POINTER, POINTER, c.c_double, INDEX, BOOL] + [POINTER] * 3,
    "reckon_svm_train": [POINTER] * 4
    + [INDEX, INDEX, POINTER, INT]
    + [c.c_double] * 3
    + [POINTER] * 3,
    "reckon_svm_predict": [POINTER] * 4 + [INDEX, INDEX, POINTER, POINTER],
}


def check(failure: bytes | None) -> None:
    if failure:
        raise RuntimeError(failure.decode())


class Reckon:
    def __init__(self, library: Path, threads: int, simd: str = "auto", cuda: bool = False) -> None:
        self.path = library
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


class ReckonSvm:
    """Takes float32 arrays, or SciPy's CSR matrices of float64."""

    def __init__(self, reckon: Reckon, settings: dict[str, Any]) -> None:
        self.reckon = reckon
        self.settings: dict[str, Any] = {"kernel": "rbf", "coef0": 0} | settings
        self.handle = c.c_void_p()
        self.objective = c.c_double()
        self.support_vectors = c.c_int64()

    def call(self, name: str, rows: Any, *more: object) -> None:  # noqa: ANN401
        arrays = [rows]
        if not isinstance(rows, np.ndarray):
            arrays = [rows.data, rows.indptr.astype(np.int64), rows.indices]
        pointers = [*map(address, arrays), None, None][:3]
        check(
            getattr(self.reckon.library, name)(self.reckon.context, *pointers, *rows.shape, *more)
        )

    def fit(self, rows: Any, labels: Array) -> "ReckonSvm":  # noqa: ANN401
        self.reckon.library.reckon_free_svm(self.handle)
        self.handle = c.c_void_p()
        numbers = [self.settings[name] for name in ("C", "gamma", "coef0")]
        results = c.byref(self.handle), c.byref(self.objective), c.byref(self.support_vectors)
        kernel = KERNELS[self.settings["kernel"]]
        self.call("reckon_svm_train", rows, address(labels), kernel, *numbers, *results)
        return self

    def predict(self, rows: Any) -> Array:  # noqa: ANN401
        labels = np.empty(rows.shape[0])
        self.call("reckon_svm_predict", rows, self.handle, address(labels))
        return labels

    def __del__(self) -> None:
        self.reckon.library.reckon_free_svm(self.handle)
