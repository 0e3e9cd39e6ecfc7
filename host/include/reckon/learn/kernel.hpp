// Kernel functions, and blocks of their matrix.
#pragma once

#include <optional>

#include "reckon/core/report.hpp"
#include "reckon/core/samples.hpp"

namespace reckon {

enum class KernelType {
  linear,       ///< x.z
  polynomial,   ///< (gamma x.z + coef0)^degree
  rbf,          ///< exp(-gamma |x - z|^2)
  sigmoid,      ///< tanh(gamma x.z + coef0)
  precomputed,  ///< Column j of a row holds its kernel value with training row j.
};

struct Kernel {
  KernelType type = KernelType::rbf;
  /// When absent, 1 / (features x the variance of all cells): scikit-learn's "scale". An RBF
  /// takes the variance within the columns instead, if their offsets inflate it over 16 times.
  std::optional<double> gamma = {};
  int degree = 3;
  double coef0 = 0;

  bool operator==(const Kernel&) const = default;
};

/// Sets out(i, j) to the kernel value of row i of `a` and row j of `b`, computed in the precision
/// of `out`, which may be on the host or the device. An absent gamma comes from `b`.
RunReport kernel_matrix_into(const Context& context, const Kernel& kernel, SamplesView a,
                             SamplesView b, MatrixView<double> out);
RunReport kernel_matrix_into(const Context& context, const Kernel& kernel, SamplesView a,
                             SamplesView b, MatrixView<float> out);

[[nodiscard]] Matrix<double> kernel_matrix(const Context& context, const Kernel& kernel,
                                           SamplesView a, SamplesView b);

}  // namespace reckon
