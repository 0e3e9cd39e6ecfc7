#include "kernels/kmeans/points.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/message.hpp"

namespace reckon::lloyd {
namespace {

constexpr Index kSampleRows = 64;
constexpr double kOutlierSquaredDistances = 16;  // Times the median.
// Keeps the scale, and its products with rows of either type, finite.
constexpr int kLargestScaleExponent = 100;

std::vector<double> mean_of(const Matrix<double>& sample, const std::vector<double>& distances,
                            double limit) {
  std::vector<double> mean(sample.columns());
  double count = 0;
  for (Index i = 0; i < sample.rows(); ++i) {
    if (distances[i] > limit) continue;
    ++count;
    for (Index j = 0; j < sample.columns(); ++j) mean[j] += sample(i, j);
  }
  for (double& cell : mean) cell /= count;
  return mean;
}

// Fills `distances` and returns their median.
double measure(const Matrix<double>& sample, const std::vector<double>& center,
               std::vector<double>& distances) {
  for (Index i = 0; i < sample.rows(); ++i) {
    double sum = 0;
    for (Index j = 0; j < sample.columns(); ++j) {
      sum += (sample(i, j) - center[j]) * (sample(i, j) - center[j]);
    }
    distances[i] = sum;
  }
  std::vector<double> sorted = distances;
  const auto middle = sorted.begin() + sample.rows() / 2;
  std::nth_element(sorted.begin(), middle, sorted.end());
  return *middle;
}

}  // namespace

void read_rows(Run& run, RowsView rows, Index first, Index count, double* to) {
  rows.visit([&]<class T>(MatrixView<const T> view) {
    view = view.slice(first, count);
    Matrix<T> downloaded;
    if (view.memory == Memory::device) {
      downloaded = Matrix<T>(count, view.columns);
      run.transfer(view, downloaded.view());
      view = downloaded;
    }
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < view.columns; ++j) *to++ = view(i, j);
    }
  });
}

void require_usable_cells(Run& run, RowsView rows, std::string_view name) {
  const Index columns = rows.columns();
  const Index batch = std::clamp<Index>((1 << 17) / columns, 1, rows.rows());
  std::vector<double> cells;
  for (Index first = 0; first < rows.rows(); first += batch) {
    const Index count = std::min(batch, rows.rows() - first);
    cells.resize(count * columns);
    read_rows(run, rows, first, count, cells.data());
    const Index at = std::ranges::find_if_not(cells, is_usable) - cells.begin();
    if (at == std::ssize(cells)) continue;
    throw InvalidInput(message("row ", first + at / columns, ", column ", at % columns, " of ",
                               name, " is ", cells[at], "; cells must be finite and at most ",
                               kLargestCell, " in magnitude"));
  }
}

Frame choose_frame(Run& run, RowsView rows) {
  const Index count =
      std::clamp<Index>(rows.rows() / 16, std::min<Index>(rows.rows(), 16), kSampleRows);
  Matrix<double> sample(count, rows.columns());
  const Index step = rows.rows() / count;
  const RowsView spread = rows.visit([&](auto view) {
    view.rows = count;
    view.row_stride *= step;
    return RowsView(view);
  });
  read_rows(run, spread, 0, count, sample.view().data);
  if (!std::all_of(sample.cells().begin(), sample.cells().end(), is_usable)) throw BadCell{};

  // An outlier drags the first mean, but stays much further from it than the other rows.
  std::vector<double> distances(count);
  Frame frame = {mean_of(sample, distances, 0)};
  const double median = measure(sample, frame.center, distances);
  frame.center = mean_of(sample, distances, kOutlierSquaredDistances * median);
  if (rows.cell_bytes() == sizeof(float)) {
    for (double& cell : frame.center) cell = static_cast<float>(cell);
  }
  // Mostly equal rows have a spread that is only the center's rounding.
  const double spread_squared = measure(sample, frame.center, distances);
  double center_squared = 0;
  for (const double cell : frame.center) center_squared += cell * cell;
  if (spread_squared > 1e-28 * center_squared) {
    const int exponent = std::ilogb(Frame::kTypicalNorm / std::sqrt(spread_squared));
    frame.scale =
        std::ldexp(1.0, std::clamp(exponent, -kLargestScaleExponent, kLargestScaleExponent));
    frame.typical_norm =
        static_cast<float>(std::clamp(std::sqrt(spread_squared) * frame.scale, 1.0, 1e6));
  }
  return frame;
}

}  // namespace reckon::lloyd
