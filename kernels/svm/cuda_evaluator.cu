// Kernel matrices and decision sums on the device.
#include "kernels/svm/cuda_values.cuh"

namespace reckon::svm {
namespace {

// Mapping: a thread for one target, one group and up to 8 of its sums, so that a value is read once
// for 8 multiply-adds. Loads are coalesced over the targets, and coefficients are broadcast.
// Bound by: memory, one value for each target and source, times outputs / 8.
template <class T>
struct WeighValues {
  static constexpr int kOutputs = 8;

  const T* values;
  Index targets;
  const Index* group_starts;
  const double* coefficients;
  Index outputs;
  double* sums;

  __host__ __device__ Index passes() const { return (outputs + kOutputs - 1) / kOutputs; }
  __device__ void operator()(Index at) const {
    const Index target = at % targets;
    const Index first = at / targets % passes() * kOutputs;
    const Index group = at / targets / passes();
    double totals[kOutputs] = {};
    for (Index s = group_starts[group]; s < group_starts[group + 1]; ++s) {
      const double value = values[s * targets + target];
#pragma unroll
      for (int o = 0; o < kOutputs; ++o) {
        if (first + o < outputs) totals[o] += value * coefficients[s * outputs + first + o];
      }
    }
#pragma unroll
    for (int o = 0; o < kOutputs; ++o) {
      if (first + o < outputs) sums[(group * outputs + first + o) * targets + target] = totals[o];
    }
  }
};

template <class T>
struct Widen {
  const T* from;
  double* to;
  __device__ void operator()(Index at) const { to[at] = from[at]; }
};

template <class T>
class CudaEvaluator final : public Evaluator {
 public:
  CudaEvaluator(Run& run, const Points& sources, const Expansion& expansion)
      : source_count_(sources.count), expansion_(expansion) {
    sources_.assign(run, sources);
    upload(run, expansion.group_starts.data(), std::ssize(expansion.group_starts), group_starts_);
    upload(run, expansion.coefficients.data,
           expansion.coefficients.rows * expansion.coefficients.columns, coefficients_);
  }

  void values(Run& run, const Points& targets, double* out) override {
    const Index count = source_count_ * targets.count;
    compute(run, targets, count);
    cuda::for_each(run.context(), count, Widen<T>{values_.data(), results_.data()});
    download<double>(run, results_.data(), count, out);
  }

  void sums(Run& run, const Points& targets, double* out) override {
    const Index count = expansion_.sums() * targets.count;
    compute(run, targets, count);
    const WeighValues<T> weigh = {values_.data(),
                                  targets.count,
                                  group_starts_.data(),
                                  coefficients_.data(),
                                  expansion_.coefficients.columns,
                                  results_.data()};
    cuda::for_each(run.context(), expansion_.groups() * weigh.passes() * targets.count, weigh);
    download<double>(run, results_.data(), count, out);
  }

 private:
  void compute(Run& run, const Points& targets, Index results) {
    const Context& context = run.context();
    targets_.assign(run, targets);
    values_.ensure(context, Memory::device, source_count_ * targets.count);
    results_.ensure(context, Memory::device, results);
    const ValueJob<T> job = {nullptr,
                             nullptr,
                             nullptr,
                             values_.data(),
                             targets.count,
                             static_cast<int>(targets.count),
                             static_cast<int>(source_count_)};
    upload(run, &job, 1, job_);
    kernels_.launch(context, targets_, sources_, job_.data(), {1, targets.count, source_count_},
                    has_run_);
    has_run_ = true;
  }

  Index source_count_;
  Expansion expansion_;
  DevicePoints sources_;
  DevicePoints targets_;
  Buffer<Index> group_starts_;
  Buffer<double> coefficients_;
  Buffer<ValueJob<T>> job_;
  ValueKernels<T> kernels_;
  Buffer<T> values_;
  Buffer<double> results_;
  bool has_run_ = false;
};

}  // namespace

std::unique_ptr<Evaluator> make_cuda_evaluator(Run& run, const Points& sources,
                                               const Expansion& expansion) {
  if (sources.encoding == Encoding::doubles)
    return std::make_unique<CudaEvaluator<double>>(run, sources, expansion);
  return std::make_unique<CudaEvaluator<float>>(run, sources, expansion);
}

}  // namespace reckon::svm
