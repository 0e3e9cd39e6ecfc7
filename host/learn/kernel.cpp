#include "reckon/learn/kernel.hpp"

#include <algorithm>

#include "host/core/staging.hpp"
#include "host/learn/svm.hpp"

namespace reckon {
namespace {

template <class T>
RunReport fill_matrix(const Context& context, const Kernel& kernel, SamplesView a, SamplesView b,
                      MatrixView<T> out) {
  using namespace svm;
  // Floats may lose about this part of the largest value; beyond it, doubles are rounded instead.
  constexpr double kFloatAccuracy = 1e-4;
  Run run(context);
  check_kernel(kernel);
  check_samples(a, "the rows of a");
  check_samples(b, "the rows of b");
  if (kernel.type == KernelType::precomputed)
    throw InvalidInput("a precomputed kernel is its own matrix");
  if (a.columns() != b.columns()) {
    throw InvalidInput(message("a has ", a.columns(), " columns, but b has ", b.columns()));
  }
  require_shape(out, a.rows(), b.rows(), "the kernel matrix");
  if (out.empty()) return run.report();
  place(run, b, 1.0 * a.rows() * b.rows(), 0, a.memory());
  Samples spares[2];
  a = on_host(run, a, spares[0]);
  b = on_host(run, b, spares[1]);

  const Frame frame(context, kernel, b, /*in_dual=*/false);
  Encoding encoding = sizeof(T) == sizeof(float) ? Encoding::floats : Encoding::doubles;
  Points sources;
  Points targets;
  const auto encode = [&] {
    sources.assign(context, frame, encoding, a, count_rows(a.rows()));
    targets.assign(context, frame, encoding, b, count_rows(b.rows()));
  };
  encode();
  const double norm =
      std::max(std::ranges::max(sources.squared_norms), std::ranges::max(targets.squared_norms));
  const bool bounded = kernel.type == KernelType::rbf || kernel.type == KernelType::sigmoid;
  if (encoding == Encoding::floats && !(frame.rounding(encoding, run.placement().backend, norm) <
                                        (bounded ? kFloatAccuracy : kInfinity))) {
    encoding = Encoding::doubles;
    encode();
  }

  const auto evaluator = make_evaluator(run, sources);
  const Index at_once = std::min(b.rows(), targets_at_once(run, 16.0 * a.rows()));
  const Buffer<double> values(a.rows() * at_once);
  const Buffer<T> narrowed(sizeof(T) == sizeof(float) ? values.size() : 0);
  for (Index first = 0; first < b.rows(); first += at_once) {
    const Index count = std::min(at_once, b.rows() - first);
    if (count < b.rows()) targets.assign(context, frame, encoding, b, count_rows(count, first));
    evaluator->values(run, targets, values.data());
    const MatrixView<T> to(out.data + first * out.column_stride, a.rows(), count, out.row_stride,
                           out.column_stride, out.memory);
    if constexpr (sizeof(T) == sizeof(float)) {
      std::copy_n(values.data(), a.rows() * count, narrowed.data());
      run.transfer(MatrixView<const T>(narrowed.data(), a.rows(), count), to);
    } else {
      run.transfer(MatrixView<const T>(values.data(), a.rows(), count), to);
    }
  }
  return run.report();
}

}  // namespace

RunReport kernel_matrix_into(const Context& context, const Kernel& kernel, SamplesView a,
                             SamplesView b, MatrixView<double> out) {
  return fill_matrix(context, kernel, a, b, out);
}

RunReport kernel_matrix_into(const Context& context, const Kernel& kernel, SamplesView a,
                             SamplesView b, MatrixView<float> out) {
  return fill_matrix(context, kernel, a, b, out);
}

Matrix<double> kernel_matrix(const Context& context, const Kernel& kernel, SamplesView a,
                             SamplesView b) {
  context.require_memory(Memory::host, 8.0 * a.rows() * b.rows(), "the kernel matrix");
  Matrix<double> matrix(a.rows(), b.rows());
  kernel_matrix_into(context, kernel, a, b, matrix.view());
  return matrix;
}

}  // namespace reckon
