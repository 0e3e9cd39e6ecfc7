// Reads a caller's dense rows where they lie on the device.
#include "kernels/svm/cuda_values.cuh"
#include "reckon/cuda/warp.cuh"

namespace reckon::svm {
namespace {

constexpr int kRowsInBlock = 8;
constexpr int kThreads = kRowsInBlock * cuda::kWarpSize;

// Encodes rows as Points::assign does, and finds their squared norms about the center.
// Mapping: a warp for each row. Bound by: memory, one read and one write of each cell.
template <class From, class To>
__global__ void __launch_bounds__(kThreads)
    encode_rows(MatrixView<const From> rows, const Row* picks, Index count, const double* center,
                double inverse, bool differences, To* cells, double* squared_norms) {
  const Index i = cuda::global_thread() / cuda::kWarpSize;
  if (i >= count) return;
  double squares = 0;
  for (Index j = cuda::lane_id(); j < rows.columns; j += cuda::kWarpSize) {
    const double cell = rows(picks[i], j);
    const double centered = cell - center[j];
    squares += centered * centered;
    cells[i * rows.columns + j] = static_cast<To>(differences ? cell : centered * inverse);
  }
  squares = cuda::group_sum(squares);
  if (cuda::lane_id() == 0) squared_norms[i] = squares;
}

// Mapping: a warp for each row, which stays in the L1 cache from one pair to the next.
// Bound by: memory for a few pairs, and else by reading w from the L2 cache.
template <class From>
__global__ void __launch_bounds__(kThreads)
    multiply_rows(MatrixView<const From> rows, const double* w, Index pairs, double* products) {
  const Index i = cuda::global_thread() / cuda::kWarpSize;
  if (i >= rows.rows) return;
  for (Index pair = 0; pair < pairs; ++pair) {
    double sum = 0;
    for (Index j = cuda::lane_id(); j < rows.columns; j += cuda::kWarpSize) {
      sum += w[pair * rows.columns + j] * rows(i, j);
    }
    sum = cuda::group_sum(sum);
    if (cuda::lane_id() == 0) products[i * pairs + pair] = sum;
  }
}

class CudaReader final : public DeviceReader {
 public:
  CudaReader(Run& run, const Frame& frame, const Matrix<double>& w)
      : frame_(frame), pairs_(w.rows()) {
    upload(run, frame.center, center_);
    upload(run, w.cells(), w_);
  }

  void encode(Run& run, Encoding as, RowsView rows, std::span<const Row> picks,
              Points& points) override {
    const Context& context = run.context();
    points.describe(frame_, as, picks);
    const Index count = points.count;
    if (count == 0) return;
    const bool floats = as == Encoding::floats;
    upload(run, points.numbers, picks_);
    points.cells.ensure(context, Memory::device, count * points.words * (floats ? 4 : 8));
    results_.ensure(context, Memory::device, count);
    rows.visit([&]<class From>(MatrixView<const From> view) {
      const auto launch = [&](auto* cells, double inverse) {
        cuda::launch(context, encode_rows<From, std::remove_pointer_t<decltype(cells)>>,
                     {divide_up(count, kRowsInBlock), kThreads}, view, picks_.data(), count,
                     center_.data(), inverse, points.formula.differences, cells, results_.data());
      };
      if (floats) return launch(reinterpret_cast<float*>(points.cells.data()), 1 / frame_.unit);
      launch(reinterpret_cast<double*>(points.cells.data()), 1);
    });
    download<double>(run, results_.data(), count, points.squared_norms.data());
    for (Index i = 0; i < count; ++i) points.set_norm(frame_, i, points.squared_norms[i], 0);
  }

  void multiply(Run& run, RowsView rows, Index first, Index count, double* out) override {
    results_.ensure(run.context(), Memory::device, count * pairs_);
    rows.visit([&]<class From>(MatrixView<const From> view) {
      cuda::launch(run.context(), multiply_rows<From>, {divide_up(count, kRowsInBlock), kThreads},
                   view.slice(first, count), w_.data(), pairs_, results_.data());
    });
    download<double>(run, results_.data(), count * pairs_, out);
  }

 private:
  const Frame& frame_;
  Index pairs_;
  Buffer<double> center_;
  Buffer<double> w_;
  Buffer<Row> picks_;
  Buffer<double> results_;
};

}  // namespace

std::unique_ptr<DeviceReader> make_cuda_reader(Run& run, const Frame& frame,
                                               const Matrix<double>& w) {
  return std::make_unique<CudaReader>(run, frame, w);
}

}  // namespace reckon::svm
