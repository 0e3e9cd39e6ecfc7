// Rows as the kernels read them: centered where the kernel allows it, scaled, and encoded.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/svm/formula.hpp"

namespace reckon::svm {

using Row = std::int32_t;

enum class Layout { dense, sparse, precomputed };

/// Bytes hold data that lie on a grid of 256 levels, such as pixels; their products are exact.
/// Kernel values are floats for bytes and floats.
enum class Encoding { bytes, floats, doubles };

/// What one survey of the training rows, or of a model's support vectors, finds.
struct Frame {
  /// Throws InvalidInput for a cell that is not finite. The rows are on the host.
  /// A shift of the rows changes linear kernel values, but not a dual, whose betas add up to 0.
  Frame(const Context& context, const Kernel& given, SamplesView rows, bool in_dual = true);

  Formula formula(Encoding encoding) const;
  /// The usual size of the rounding error in a kernel value, for rows of at most this squared norm.
  /// Infinite if the encoding cannot hold them.
  double rounding(Encoding encoding, Backend backend, double squared_norm) const;
  /// The cheapest encoding that may do on this backend.
  Encoding cheapest(const Context& context, Backend backend) const;
  /// A frame whose bytes are the rows, rounded, if those may pay as a draft on the CPU.
  std::optional<Frame> draft(const Context& context) const;

  Kernel kernel;  // With its gamma.
  Layout layout = Layout::dense;
  Index columns = 0;
  double row_cells = 0;           // Stored cells in a mean row.
  std::vector<double> center;     // Zeros, unless the kernel is RBF, or linear with far columns.
  std::vector<Row> centered;      // The columns of a sparse layout whose center is not 0.
  double unit = 1;                // A power of 2; floats count in it, so that they fit halves too.
  std::vector<double> grid_lows;  // Bytes stand for their column's low + byte * grid_step.
  double grid_step = 0;           // 0 if the data lie on no such grid.
  bool rounds_to_grid = false;    // In a draft.
  std::vector<double> lows;       // Of dense columns.
  double widest_range = 0;
};

/// Encoded rows, on the host unless a DeviceReader wrote the cells. Assigning again reuses the
/// memory.
struct Points {
  /// Encodes the rows `picks` of `rows`. Returns false if they do not lie on the grid of bytes.
  /// Throws InvalidInput for a cell that is not finite.
  bool assign(const Context& context, const Frame& frame, Encoding as, SamplesView rows,
              std::span<const Row> picks);
  /// The parts of assign() for one who encodes the cells elsewhere.
  void describe(const Frame& frame, Encoding as, std::span<const Row> picks);
  void set_norm(const Frame& frame, Index i, double within, double beyond);
  /// The support vectors of a precomputed kernel, which have numbers but no cells.
  void assign_numbers(std::span<const Index> rows);

  template <class T>
  const T* cells_as() const {
    return reinterpret_cast<const T*>(cells.data());
  }

  /// Calls `function(word, cell)` for the stored cells of a row.
  template <class T, class Function>
  void for_each_cell(Row row, const Function& function) const {
    const T* all = cells_as<T>();
    if (layout == Layout::sparse) {
      for (Index at = offsets[row]; at < offsets[row + 1]; ++at) function(indices[at], all[at]);
    } else {
      for (Index j = 0; j < words; ++j) function(j, all[row * words + j]);
    }
  }

  Layout layout = Layout::dense;
  Encoding encoding = Encoding::doubles;
  Formula formula;
  Index count = 0;
  Index words = 0;  // In a row, were it dense: doubles, floats or groups of four bytes.
  Buffer<std::byte> cells;
  std::vector<Index> offsets;  // Of sparse rows.
  Buffer<Row> indices;
  std::vector<double> squared_norms;  // About the center, in the data's units.
  std::vector<double> shifts;         // See Formula.
  std::vector<std::int32_t> byte_sums;
  std::vector<Row> numbers;  // Each row's number in `rows`: its column in a precomputed kernel.
};

/// Throws InvalidInput for the first cell of the row that is not finite.
void require_finite(SamplesView rows, Index row);

/// first, first + 1, ...
std::vector<Row> count_rows(Index count, Index first = 0);

}  // namespace reckon::svm
