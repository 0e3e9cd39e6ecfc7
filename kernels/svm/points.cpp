#include "kernels/svm/points.hpp"

#include <algorithm>
#include <atomic>
#include <numbers>
#include <numeric>

#include "host/core/message.hpp"
#include "reckon/core/parallel.hpp"
#include "reckon/simd/dispatch.hpp"

namespace reckon::svm {
namespace {

using std::numbers::log2e;

// Fuller sparse rows are quicker as dense ones, and take little more memory.
constexpr double kDenseFill = 1.0 / 12;
// Bytes pay from here, and their products fit 31 bits up to there.
constexpr Index kLeastByteColumns = 24;
constexpr Index kMostByteColumns = 32768;
constexpr Index kCellsInChunk = 1 << 16;
constexpr double kLargestHalf = 6e4;
constexpr double kTensorTerms = 16;
constexpr double kUnitsInReach = 32;  // The largest cell is once or twice this many units.

// Fills `cells`, and returns the squared norm of what the row has beyond them.
double read_dense(SamplesView rows, Index row, std::span<double> cells) {
  const Index columns = std::ssize(cells);
  if (!rows.is_sparse() && rows.columns() == columns) {
    rows.dense().visit([&](auto view) {
      for (Index j = 0; j < columns; ++j) cells[j] = view(row, j);
    });
    return 0;
  }
  std::ranges::fill(cells, 0.0);
  double beyond = 0;
  rows.for_each_cell(row, [&](Index column, double value) {
    if (column < columns) cells[column] = value;
    if (column >= columns) beyond += value * value;
  });
  return beyond;
}

// Calls `function(column, value)` for the cells of a row less the center that may not be 0.
template <class Function>
void for_each_centered(const Frame& frame, SamplesView rows, Index row, const Function& function) {
  auto next = frame.centered.begin();
  const auto pass_to = [&](Index column) {
    for (; next != frame.centered.end() && *next < column; ++next) {
      function(*next, -frame.center[*next]);
    }
  };
  rows.for_each_cell(row, [&](Index column, double value) {
    pass_to(column);
    if (next != frame.centered.end() && *next == column) value -= frame.center[*next++];
    if (value != 0) function(column, value);
  });
  pass_to(frame.columns);
}

// Sums are taken about `origin`, so that an offset does not swamp the variance.
struct Survey {
  explicit Survey(Index columns)
      : sums(columns), squares(columns), lows(columns, kInfinity), highs(columns, -kInfinity) {}

  void add(Index column, double value) {
    sums[column] += value;
    squares[column] += value * value;
    lows[column] = std::min(lows[column], value);
    highs[column] = std::max(highs[column], value);
  }

  double origin = 0;
  std::vector<double> sums, squares, lows, highs;
};

Survey survey_dense(const Context& context, SamplesView rows) {
  const Index columns = rows.columns();
  const Index grain = std::max(divide_up(rows.rows(), 32), 16 + kCellsInChunk / columns);
  std::vector<double> first(columns);
  read_dense(rows, 0, first);
  std::vector<Survey> parts(divide_up(rows.rows(), grain), Survey(columns));
  parallel_for(context, rows.rows(), grain, [&](const Chunk& chunk) {
    std::vector<double> cells(columns);
    const double origin = first[0];
    Survey part(columns);
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      read_dense(rows, i, cells);
      for (Index j = 0; j < columns; ++j) part.add(j, cells[j] - origin);
    }
    parts[chunk.index] = std::move(part);
  });
  Survey whole(columns);
  whole.origin = first[0];
  for (const Survey& part : parts) {
    for (Index j = 0; j < columns; ++j) {
      whole.sums[j] += part.sums[j];
      whole.squares[j] += part.squares[j];
      whole.lows[j] = std::min(whole.lows[j], part.lows[j]);
      whole.highs[j] = std::max(whole.highs[j], part.highs[j]);
    }
  }
  return whole;
}

// An RBF sees only differences. Where the columns' offsets make up nearly all of `variance`, a
// gamma from that would flatten the kernel, so this gives the mean variance within a column
// instead.
double variance_for_rbf(SamplesView rows, const Survey& survey, double variance) {
  constexpr double kMostInflation = 16;
  const auto count = static_cast<double>(rows.rows());
  const double cells = count * rows.columns();
  const double rough =
      std::reduce(survey.squares.begin(), survey.squares.end()) -
      std::inner_product(survey.sums.begin(), survey.sums.end(), survey.sums.begin(), 0.0) / count;
  if (variance <= kMostInflation * rough / cells) return variance;

  // The survey's squares have lost the digits of a far column's spread.
  const auto mean = [&](Index j) { return survey.origin + survey.sums[j] / count; };
  std::vector<Index> zeros(rows.columns(), rows.rows());
  double squares = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    rows.for_each_cell(i, [&](Index j, double cell) {
      squares += (cell - mean(j)) * (cell - mean(j));
      --zeros[j];
    });
  }
  for (Index j = 0; j < rows.columns(); ++j) squares += zeros[j] * mean(j) * mean(j);
  return survey.lows == survey.highs ? variance : squares / cells;
}

// Guesses the grid from the first rows. Points::assign checks every cell against it.
double guess_grid_step(SamplesView rows, double low, double high) {
  double least = high - low;
  for (Index i = 0; i < std::min<Index>(rows.rows(), 256); ++i) {
    rows.for_each_cell(i, [&](Index, double value) {
      if (value - low > 1e-6 * (high - low)) least = std::min(least, value - low);
    });
  }
  const double levels = std::round((high - low) / least);
  return levels >= 1 && levels <= 255 ? (high - low) / levels : 0;
}

template <class Term>
double sum_of_squares(std::size_t count, const Term& term) {
  constexpr int kSums = 8;
  double sums[kSums] = {};
  std::size_t j = 0;
  for (; j + kSums <= count; j += kSums) {
    for (int lane = 0; lane < kSums; ++lane) sums[lane] += term(j + lane) * term(j + lane);
  }
  for (; j < count; ++j) sums[0] += term(j) * term(j);
  return std::accumulate(sums, sums + kSums, 0.0);
}

double sum_of_squares(std::span<const double> cells) {
  return sum_of_squares(cells.size(), [&](std::size_t j) { return cells[j]; });
}

double squared_distance(std::span<const double> a, std::span<const double> b) {
  return sum_of_squares(a.size(), [&](std::size_t j) { return a[j] - b[j]; });
}

// Returns the squared norm, or nothing if the row is farther from the grid than floats would be.
// Overwrites `cells`.
std::optional<double> encode_bytes(const Frame& frame, std::span<double> cells, std::uint8_t* bytes,
                                   std::int32_t& sum) {
  constexpr double kRounder = 0x1.8p52;
  const double* lows = frame.grid_lows.data();
  const double inverse = 1 / frame.grid_step;
  const Index columns = std::ssize(cells);
  for (Index j = 0; j < columns; ++j) {
    const double level = (cells[j] - lows[j]) * inverse;
    const auto byte = static_cast<std::uint8_t>(std::bit_cast<std::uint64_t>(level + kRounder));
    bytes[j] = byte;
    cells[j] = level - byte;
  }
  for (Index j = columns; j % 4 != 0; ++j) bytes[j] = 0;
  std::int32_t total = 0;
  std::int32_t squares = 0;
  for (Index j = 0; j < columns; ++j) {
    total += bytes[j];
    squares += bytes[j] * bytes[j];
  }
  sum = total;
  if (!frame.rounds_to_grid && !(sum_of_squares(cells) <= 0x1p-46 * squares)) return std::nullopt;
  return squares * frame.grid_step * frame.grid_step;
}

template <class T>
void reserve(const Context& context, Buffer<T>& buffer, Index size) {
  if (size <= buffer.size() && buffer.memory() == Memory::host) return;
  context.require_memory(Memory::host, static_cast<double>(size) * sizeof(T), "the encoded rows");
  buffer.ensure(context, Memory::host, size);
}

template <class T>
bool encode_dense(const Context& context, const Frame& frame, SamplesView rows, Points& points) {
  const Index columns = frame.columns;
  const Index stride = sizeof(T) == 1 ? round_up(columns, 4) : columns;
  reserve(context, points.cells, points.count * stride * Index{sizeof(T)});
  std::atomic<bool> fits = true;
  parallel_for(context, points.count, 1 + kCellsInChunk / (columns + 8), [&](const Chunk& chunk) {
    std::vector<double> cells(columns);
    const double inverse = sizeof(T) == sizeof(float) ? 1 / frame.unit : 1;
    for (Index i = chunk.begin; i < chunk.end && fits; ++i) {
      const double beyond = read_dense(rows, points.numbers[i], cells);
      T* to = reinterpret_cast<T*>(points.cells.data()) + i * stride;
      if constexpr (sizeof(T) == 1) {
        const double centered = frame.rounds_to_grid ? squared_distance(cells, frame.center) : 0;
        const std::optional<double> norm = encode_bytes(frame, cells, to, points.byte_sums[i]);
        if (!norm || beyond != 0) fits = false;
        points.set_norm(frame, i, norm.value_or(0), 0);
        if (frame.rounds_to_grid) points.squared_norms[i] = centered;  // As its floats will have.
      } else {
        // Differences need no center, and a far outlier in it would cost the other rows digits.
        if (points.formula.differences) std::copy(cells.begin(), cells.end(), to);
        for (Index j = 0; j < columns; ++j) cells[j] -= frame.center[j];
        if (!points.formula.differences) {
          for (Index j = 0; j < columns; ++j) to[j] = static_cast<T>(cells[j] * inverse);
        }
        points.set_norm(frame, i, sum_of_squares(cells), beyond);
        if (!std::isfinite(points.squared_norms[i])) require_finite(rows, points.numbers[i]);
      }
    }
  });
  return fits;
}

template <class T>
void encode_sparse(const Context& context, const Frame& frame, SamplesView rows, Points& points) {
  constexpr Index kGrain = 512;
  points.offsets.assign(points.count + 1, 0);
  parallel_for(context, points.count, kGrain, [&](const Chunk& chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      for_each_centered(frame, rows, points.numbers[i], [&](Index column, double) {
        points.offsets[i + 1] += column < frame.columns;
      });
    }
  });
  std::partial_sum(points.offsets.begin(), points.offsets.end(), points.offsets.begin());
  reserve(context, points.cells, points.offsets.back() * Index{sizeof(T)});
  reserve(context, points.indices, points.offsets.back());
  const double inverse = sizeof(T) == sizeof(float) ? 1 / frame.unit : 1;
  parallel_for(context, points.count, kGrain, [&](const Chunk& chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      Index at = points.offsets[i];
      double norm = 0;
      for_each_centered(frame, rows, points.numbers[i], [&](Index column, double value) {
        norm += value * value;
        if (column >= frame.columns) return;
        points.indices[at] = static_cast<Row>(column);
        reinterpret_cast<T*>(points.cells.data())[at++] = static_cast<T>(value * inverse);
      });
      if (!std::isfinite(norm)) require_finite(rows, points.numbers[i]);
      points.set_norm(frame, i, norm, 0);
    }
  });
}

}  // namespace

Frame::Frame(const Context& context, const Kernel& given, SamplesView rows, bool in_dual)
    : kernel(given), columns(rows.columns()), row_cells(static_cast<double>(columns)) {
  context.require_memory(Memory::host, 48.0 * columns,
                         message("a survey of ", columns, " columns"));
  center.resize(columns);
  if (kernel.type == KernelType::precomputed) layout = Layout::precomputed;
  if (layout == Layout::precomputed || rows.rows() == 0 || columns == 0) {
    kernel.gamma = kernel.gamma.value_or(1);
    return;
  }
  const auto count = static_cast<double>(rows.rows());
  // Only dense rows have an RBF by differences, which cells far beyond the kernel's width need.
  const auto needs_differences = [&] {
    constexpr double kMostSparseExponent = 1e7;
    if (kernel.type != KernelType::rbf || !kernel.gamma) return false;
    const auto is_far = [&](double cell) {
      return *kernel.gamma * cell * cell > kMostSparseExponent;
    };
    bool any = false;
    for (Index i = 0; i < rows.rows() && !any; ++i) {
      rows.for_each_cell(i, [&](Index, double cell) { any = any || is_far(cell); });
    }
    return any && context.fits(Memory::host, 32 * count * row_cells);
  };
  if (rows.is_sparse() && rows.sparse().values.size() < kDenseFill * count * row_cells &&
      !needs_differences()) {
    layout = Layout::sparse;
    row_cells = rows.sparse().values.size() / count;
  }

  Survey survey = layout == Layout::dense ? survey_dense(context, rows) : Survey(columns);
  std::vector<Index> stored(columns, layout == Layout::dense ? rows.rows() : 0);
  for (Index i = 0; layout == Layout::sparse && i < rows.rows(); ++i) {
    rows.for_each_cell(i, [&](Index column, double value) {
      survey.add(column, value);
      ++stored[column];
    });
  }
  const double cells = count * columns;
  const double mean = std::reduce(survey.sums.begin(), survey.sums.end()) / cells;
  double variance = std::reduce(survey.squares.begin(), survey.squares.end()) / cells - mean * mean;
  if (!std::isfinite(variance)) {
    for (Index i = 0; i < rows.rows(); ++i) require_finite(rows, i);
    throw InvalidInput("the cells are so large that their squares overflow; scale them");
  }
  if (kernel.type == KernelType::rbf && !kernel.gamma) {
    variance = variance_for_rbf(rows, survey, variance);
  }
  kernel.gamma = kernel.gamma.value_or(variance > 0 ? 1 / (columns * variance) : 1);

  const bool movable =
      kernel.type == KernelType::rbf || (kernel.type == KernelType::linear && in_dual);
  double reach = 0;
  for (Index j = 0; j < columns; ++j) {
    if (stored[j] == 0) continue;
    const double low = survey.origin + survey.lows[j];
    const double high = survey.origin + survey.highs[j];
    // A mostly full column that is far from 0 is centered without rounding, and stays sparse.
    const bool far = 2 * stored[j] > rows.rows() && std::abs(low + high) > 4 * (high - low);
    if (movable && (far || (layout == Layout::dense && kernel.type == KernelType::rbf))) {
      center[j] = survey.origin + survey.sums[j] / stored[j];
      if (layout == Layout::sparse) centered.push_back(static_cast<Row>(j));
    }
    reach = std::max({reach, std::abs(low - center[j]), std::abs(high - center[j])});
  }
  if (reach > 0) unit = std::ldexp(1 / kUnitsInReach, std::max(std::ilogb(reach), -500));

  if (layout == Layout::dense && columns >= kLeastByteColumns && columns <= kMostByteColumns) {
    const double low = movable ? survey.origin + std::ranges::min(survey.lows) : 0;
    grid_lows.assign(columns, low);
    grid_step = guess_grid_step(rows, low, survey.origin + std::ranges::max(survey.highs));
    for (Index j = 0; j < columns; ++j) {
      lows.push_back(survey.origin + survey.lows[j]);
      widest_range = std::max(widest_range, survey.highs[j] - survey.lows[j]);
    }
  }
}

std::optional<Frame> Frame::draft(const Context& context) const {
  constexpr Index kLeastColumns = 300;
  constexpr double kCoarsest = 0.01;  // In the kernel's exponent, for one step in every column.
  const double step = widest_range / 255;
  if (kernel.type != KernelType::rbf || columns < kLeastColumns ||
      !simd::has_vnni(context.simd()) || !(step > 0) ||
      !(*kernel.gamma * step * step * columns < kCoarsest)) {
    return std::nullopt;
  }
  Frame rounded = *this;
  rounded.grid_lows = lows;
  rounded.grid_step = step;
  rounded.rounds_to_grid = true;
  return rounded;
}

Formula Frame::formula(Encoding encoding) const {
  const double step = encoding == Encoding::bytes    ? grid_step
                      : encoding == Encoding::floats ? unit
                                                     : 1;
  const double scale = *kernel.gamma * step * step;
  switch (kernel.type) {
    case KernelType::polynomial:
      return {kernel.type, kernel.degree, scale, kernel.coef0};
    case KernelType::sigmoid:
      return {kernel.type, 0, 2 * log2e * scale, 2 * log2e * kernel.coef0};
    case KernelType::rbf:
      if (encoding == Encoding::doubles && layout == Layout::dense) {
        return {kernel.type, 0, -log2e * scale, 0, true};
      }
      return {kernel.type, 0, 2 * log2e * scale};
    default:
      return {kernel.type, 0, step * step};
  }
}

double Frame::rounding(Encoding encoding, Backend backend, double squared_norm) const {
  const bool narrow = encoding != Encoding::doubles;
  const double roundoff = narrow ? 0x1p-24 : 0x1p-53;
  // The roundings of a sum add up like a random walk. Bytes are summed exactly.
  double growth = encoding == Encoding::bytes ? 2 : 1 + std::sqrt(row_cells) / 4;
  // Tensor cores cut off the sum after each few terms, always toward 0, so that loss adds up.
  if (backend == Backend::cuda && narrow && layout == Layout::dense) {
    growth += row_cells / kTensorTerms;
  }
  // So do those of the few floats that the CPU weighs and adds before it turns to double.
  const double weighing = narrow ? 6 : 0;
  const auto value_size = [&](double norm) {
    const double argument = *kernel.gamma * norm + std::abs(kernel.coef0);
    switch (kernel.type) {
      case KernelType::polynomial:
        return (growth * kernel.degree + weighing + 1) * std::pow(argument, kernel.degree);
      case KernelType::sigmoid:  // Far out it is flat, and doubles can tell where.
        return growth * (1 + (narrow ? argument : std::min(argument, 1e3))) + weighing;
      case KernelType::rbf:
        return growth * (formula(encoding).differences ? 1 : 1 + 2 * *kernel.gamma * norm) +
               weighing;
      case KernelType::precomputed:
        return std::sqrt(norm);
      default:
        return growth * norm;
    }
  };
  const double size = value_size(squared_norm);
  // Floats must neither overflow for these rows nor underflow for the data's largest.
  const bool in_range = size < 1e25 && squared_norm < kLargestHalf * kLargestHalf * unit * unit &&
                        value_size(kUnitsInReach * kUnitsInReach * unit * unit) > 1e-15;
  return narrow && !in_range ? kInfinity : roundoff * size;
}

Encoding Frame::cheapest(const Context& context, Backend backend) const {
  if (kernel.type == KernelType::linear || layout == Layout::precomputed) return Encoding::doubles;
  const bool has_byte_products = backend == Backend::cpu && simd::has_vnni(context.simd());
  return has_byte_products && grid_step > 0 ? Encoding::bytes : Encoding::floats;
}

void Points::set_norm(const Frame& frame, Index i, double within, double beyond) {
  squared_norms[i] = within + beyond;
  const double outside_product = formula.differences ? beyond : within + beyond;
  shifts[i] =
      frame.kernel.type == KernelType::rbf ? -*frame.kernel.gamma * log2e * outside_product : 0;
}

void Points::describe(const Frame& frame, Encoding as, std::span<const Row> picks) {
  layout = frame.layout;
  encoding = as;
  formula = frame.formula(as);
  count = std::ssize(picks);
  numbers.assign(picks.begin(), picks.end());
  squared_norms.resize(count);
  shifts.resize(count);
  byte_sums.resize(count);
  words = as == Encoding::bytes ? divide_up(frame.columns, 4) : frame.columns;
}

bool Points::assign(const Context& context, const Frame& frame, Encoding as, SamplesView rows,
                    std::span<const Row> picks) {
  describe(frame, as, picks);
  if (layout == Layout::sparse) {
    (as == Encoding::floats ? encode_sparse<float> : encode_sparse<double>)(context, frame, rows,
                                                                            *this);
    return true;
  }
  if (as == Encoding::bytes) return encode_dense<std::uint8_t>(context, frame, rows, *this);
  return (as == Encoding::floats ? encode_dense<float> : encode_dense<double>)(context, frame, rows,
                                                                               *this);
}

void Points::assign_numbers(std::span<const Index> rows) {
  *this = {};
  layout = Layout::precomputed;
  count = std::ssize(rows);
  numbers.assign(rows.begin(), rows.end());
  squared_norms.resize(count);
  shifts.resize(count);
}

void require_finite(SamplesView rows, Index row) {
  rows.for_each_cell(row, [&](Index column, double value) {
    if (std::isfinite(value)) return;
    throw InvalidInput(message("row ", row, ", column ", column, " is ", value));
  });
}

std::vector<Row> count_rows(Index count, Index first) {
  std::vector<Row> rows(count);
  std::ranges::iota(rows, static_cast<Row>(first));
  return rows;
}

}  // namespace reckon::svm
