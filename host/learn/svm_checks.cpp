// Checks of the SVM's inputs, and where its work runs.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/staging.hpp"
#include "host/learn/svm.hpp"
#include "reckon/core/random.hpp"

namespace reckon {
namespace svm {
namespace {

void check_sparse(const SparseView& rows, std::string_view name) {
  const Index entries = std::ssize(rows.values);
  if (rows.offsets.empty() || rows.offsets.front() != 0 || rows.offsets.back() != entries ||
      std::ssize(rows.indices) != entries || !std::ranges::is_sorted(rows.offsets)) {
    throw InvalidInput(message(name, " need offsets that rise from 0 to ", entries,
                               ", the number of values, and an index for each value"));
  }
  for (Index i = 0; i < rows.rows(); ++i) {
    Index previous = -1;
    for (Index at = rows.offsets[i]; at < rows.offsets[i + 1]; previous = rows.indices[at++]) {
      if (rows.indices[at] > previous && rows.indices[at] < rows.columns) continue;
      throw InvalidInput(message("row ", i, " of ", name, " has the column ", rows.indices[at],
                                 ", but columns must rise and lie in [0, ", rows.columns, ")"));
    }
  }
}

bool backends_agree(const Context& cpu, const Context& cuda) {
  Matrix<float> rows(400, 40);
  std::vector<double> labels(rows.rows());
  RandomStream random(0, 0);
  for (Index i = 0; i < rows.rows(); ++i) {
    labels[i] = static_cast<double>(i % 2);
    for (Index j = 0; j < rows.columns(); ++j) {
      rows(i, j) = static_cast<float>(random.uniform() + labels[i] / 2);
    }
  }
  const SvmResult expected = svm_train(cpu, {rows, labels});
  const SvmResult actual = svm_train(cuda, {rows, labels});
  // The audit would hide a faulty tensor-core kernel behind the double one.
  return !actual.pairs[0].used_double &&
         std::abs(actual.objective / expected.objective - 1) < 1e-4 &&
         svm_predict(cuda, expected.model, rows).labels ==
             svm_predict(cpu, expected.model, rows).labels;
}

double cells_in_row(SamplesView rows) {
  if (!rows.is_sparse()) return static_cast<double>(rows.columns());
  return static_cast<double>(rows.sparse().values.size()) / std::max<Index>(rows.rows(), 1);
}

}  // namespace

void check_kernel(const Kernel& kernel) {
  if (kernel.gamma && !(*kernel.gamma >= 0 && std::isfinite(*kernel.gamma))) {
    throw InvalidInput(message("gamma must be finite and 0 or more, not ", *kernel.gamma));
  }
  if (kernel.degree < 0)
    throw InvalidInput(message("degree must be 0 or more, not ", kernel.degree));
  if (!std::isfinite(kernel.coef0)) {
    throw InvalidInput(message("coef0 must be finite, not ", kernel.coef0));
  }
}

void check_samples(SamplesView rows, std::string_view name) {
  if (std::min(rows.rows(), rows.columns()) < 0 ||
      std::max(rows.rows(), rows.columns()) > INT32_MAX) {
    throw InvalidInput(message(name, " are ", rows.rows(), " x ", rows.columns(),
                               ", but each side must be from 0 to 2^31 - 1"));
  }
  if (rows.is_sparse()) return check_sparse(rows.sparse(), name);
  rows.dense().visit([&](auto view) {
    if (!view.empty() && view.data == nullptr) throw InvalidInput(message(name, " have no data"));
  });
}

SamplesView on_host(Run& run, SamplesView rows, Samples& spare) {
  if (rows.memory() == Memory::host) return rows;
  rows.dense().visit([&]<class T>(MatrixView<const T> view) {
    run.context().require_memory(Memory::host, 1.0 * view.rows * view.columns * sizeof(T),
                                 "a copy of the device's rows");
    run.transfer(view, spare.emplace<Matrix<T>>(view.rows, view.columns).view());
  });
  return spare;
}

std::vector<double> on_host(Run& run, VectorView<const double> values) {
  std::vector<double> held(values.size);
  if (!values.empty()) run.transfer(values, VectorView<double>(held));
  return held;
}

Placement place(Run& run, SamplesView rows, double values, double steps, Memory input) {
  constexpr double kThreadProductsPerSecond = 100e9;
  constexpr double kDeviceStepSeconds = 1e-6;
  // Sparse products run on neither the tensor cores nor full vectors.
  const double device_speedup = rows.is_sparse() ? 20 : 300;
  const double cells = cells_in_row(rows);
  const double seconds =
      values * (cells * (rows.is_sparse() ? 3 : 1) + 20) / kThreadProductsPerSecond;
  const double bytes = rows.rows() * (12 * cells + 300);
  return run.place({"the SVM", backends_agree},
                   {.cpu_seconds = seconds,
                    .device_seconds = seconds / device_speedup + steps * kDeviceStepSeconds,
                    .transfer_bytes = bytes,
                    .device_bytes = bytes + 8.0 * kDeviceBlockRows * rows.rows(),
                    .input = input});
}

std::unique_ptr<Evaluator> make_evaluator(Run& run, const Points& sources,
                                          const Expansion& expansion) {
  return run.placement().backend == Backend::cuda ? make_cuda_evaluator(run, sources, expansion)
                                                  : make_cpu_evaluator(sources, expansion);
}

Index targets_at_once(const Run& run, double bytes_each) {
  // On the CPU a part should stay in the last cache; a device wants more, to fill its cores.
  const bool on_device = run.placement().backend == Backend::cuda;
  const double bytes = std::min(on_device ? 512e6 : 16e6,
                                0.5 * run.context().memory_budget(run.placement().memory()));
  return 128 *
         static_cast<Index>(std::clamp(bytes / bytes_each / 128, 1.0, on_device ? 512.0 : 128.0));
}

std::vector<Index> class_starts(const SvmModel& model) {
  std::vector<Index> starts(model.support_counts.size() + 1);
  std::partial_sum(model.support_counts.begin(), model.support_counts.end(), starts.begin() + 1);
  return starts;
}

}  // namespace svm

void check_model(const SvmModel& model) {
  const auto require = [](bool holds, const auto&... rule) {
    if (!holds) throw InvalidInput(message("the model must have ", rule...));
  };
  const auto all_finite = [](const std::vector<double>& numbers) {
    return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
  };
  svm::check_kernel(model.kernel);
  const SamplesView vectors = model.support_vectors;
  svm::check_samples(vectors, "the support vectors");
  const Index classes = std::ssize(model.classes);
  const Index count = model.coefficients.rows();
  const bool precomputed = model.kernel.type == KernelType::precomputed;
  require(model.kernel.gamma || precomputed || model.kernel.type == KernelType::linear, "a gamma");
  require(classes >= 2, "two classes or more, not ", classes);
  require(std::ssize(model.biases) == svm::count_pairs(classes), "a bias for each pair of classes");
  require(model.coefficients.columns() == classes - 1, classes - 1, " columns of coefficients");
  const Matrix<double>& tails = model.coefficient_tails;
  require(tails.cells().empty() || (tails.rows() == count && tails.columns() == classes - 1),
          "a tail for each coefficient, or none");
  require(std::ssize(model.support_counts) == classes &&
              std::ranges::all_of(model.support_counts,
                                  [&](Index n) { return n >= 0 && n <= count; }) &&
              svm::class_starts(model).back() == count,
          "a count of support vectors for each class, adding up to ", count);
  require((precomputed ? std::ssize(model.support_rows) : vectors.rows()) == count,
          "a support vector for each row of coefficients");
  require(
      !precomputed || std::ranges::all_of(model.support_rows,
                                          [&](Index i) { return i >= 0 && i < vectors.columns(); }),
      "support rows in [0, ", vectors.columns(), ")");
  require(all_finite(model.classes) && all_finite(model.biases) &&
              all_finite(model.coefficients.cells()) && all_finite(tails.cells()),
          "finite classes, biases and coefficients");
}

}  // namespace reckon
