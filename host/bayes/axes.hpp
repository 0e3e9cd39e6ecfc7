// Walks the cells of one table while following the offset in another. Products, sums, slices and
// transposes are all such walks.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "reckon/core/view.hpp"

namespace reckon::bayes {

struct Axis {
  Index size = 1;
  Index stride = 0;  ///< In the other table; 0 if that lacks the variable.
};

/// Calls `visit(cell, offset)` for each cell, with the last axis fastest. No axis may have size 1,
/// which bounds their number.
template <class Visit>
void for_each_cell(std::span<const Axis> axes, const Visit& visit) {
  if (axes.empty()) return visit(Index{0}, Index{0});
  const Axis last = axes.back();
  const int outer = static_cast<int>(axes.size()) - 1;
  std::array<Index, 64> counters;
  for (int i = 0; i < outer; ++i) counters[i] = 0;
  for (Index cell = 0, offset = 0;; cell += last.size) {
    for (Index i = 0; i < last.size; ++i) visit(cell + i, offset + i * last.stride);
    int axis = outer - 1;
    for (; axis >= 0 && ++counters[axis] == axes[axis].size; --axis) {
      counters[axis] = 0;
      offset -= (axes[axis].size - 1) * axes[axis].stride;
    }
    if (axis < 0) return;
    offset += axes[axis].stride;
  }
}

/// The stride of `variable` in a table over `scope`, or 0.
inline Index stride_in(std::span<const int> scope, int variable, std::span<const int> sizes) {
  Index stride = 1;
  for (auto each = scope.rbegin(); each != scope.rend(); stride *= sizes[*each++]) {
    if (*each == variable) return stride;
  }
  return 0;
}

inline std::vector<Axis> axes_between(std::span<const int> walked, std::span<const int> other,
                                      std::span<const int> sizes) {
  std::vector<Axis> axes;
  axes.reserve(walked.size());
  for (const int variable : walked) {
    if (sizes[variable] > 1) axes.push_back({sizes[variable], stride_in(other, variable, sizes)});
  }
  return axes;
}

/// In double, which cannot overflow.
inline double count_cells(std::span<const int> scope, std::span<const int> sizes) {
  double cells = 1;
  for (const int variable : scope) cells *= sizes[variable];
  return cells;
}

}  // namespace reckon::bayes
