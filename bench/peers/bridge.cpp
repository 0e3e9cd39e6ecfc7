#include "bench/peers/bridge.hpp"

#include "reckon/reckon.hpp"

using namespace reckon;

namespace {

// Dense floats, or sparse doubles if there are offsets.
SamplesView samples(const void* cells, const Index* offsets, const std::int32_t* indices,
                    Index rows, Index columns) {
  if (offsets == nullptr) return MatrixView(static_cast<const float*>(cells), rows, columns);
  const std::size_t entries = offsets[rows];
  return SparseView{columns,
                    {offsets, offsets + rows + 1},
                    {indices, entries},
                    {static_cast<const double*>(cells), entries}};
}

}  // namespace

extern "C" {

const char* reckon_context(bool cuda, int threads, const char* simd, Context** context) {
  return guarded([&] {
    ContextOptions options = {.backend = cuda ? Backend::cuda : Backend::cpu, .threads = threads};
    for (const Simd level : supported_simd()) {
      if (to_string(level) == simd) options.simd = level;
    }
    if (to_string(options.simd) != simd) throw InvalidInput("no such instruction set here");
    *context = new Context(options);
  });
}

// `starts` may be null, for k-means++.
const char* reckon_kmeans(const Context* context, const void* cells, bool is_double, bool on_device,
                          Index rows, Index columns, const double* starts, int clusters,
                          int iterations, double* centroids, int* iterations_done) {
  return guarded([&] {
    const Memory memory = on_device ? Memory::device : Memory::host;
    const RowsView points =
        is_double ? RowsView(MatrixView(static_cast<const double*>(cells), rows, columns, memory))
                  : RowsView(MatrixView(static_cast<const float*>(cells), rows, columns, memory));
    KMeansOptions options = {.clusters = clusters, .max_iterations = iterations};
    if (starts != nullptr) options.initial_centroids = MatrixView(starts, clusters, columns);
    const KMeansResult result = kmeans(*context, points, options);
    copy(*context, result.centroids, MatrixView(centroids, clusters, columns));
    *iterations_done = result.iterations;
  });
}

const char* reckon_prepare_mdp(const Context* context, int states, int actions,
                               const Index* offsets, const std::int32_t* next_states,
                               const double* probabilities, const double* rewards,
                               PreparedMdp** prepared, Index* bytes) {
  return guarded([&] {
    const std::size_t rows = std::size_t(states) * actions;
    const std::size_t entries = offsets[rows];
    const Mdp mdp = Mdp::from_csr(*context, {states,
                                             actions,
                                             {offsets, rows + 1},
                                             {next_states, entries},
                                             {probabilities, entries},
                                             {rewards, rows}});
    *bytes = static_cast<Index>(mdp.bytes());
    *prepared = new PreparedMdp(*context, mdp);
  });
}

const char* reckon_sweep(const Context* context, PreparedMdp* mdp, double discount, Index sweeps,
                         bool on_device, const double* values, double* next, std::int32_t* policy) {
  return guarded([&] {
    const Index states = mdp->model().states();
    const Memory memory = on_device ? Memory::device : Memory::host;
    bellman_sweeps_into(*context, *mdp, {values, states, 1, memory}, {next, states, 1, memory},
                        {policy, states, 1, memory}, {discount, sweeps});
  });
}

void reckon_free_mdp(PreparedMdp* mdp) { delete mdp; }

const char* reckon_svm_train(const Context* context, const void* cells, const Index* offsets,
                             const std::int32_t* indices, Index rows, Index columns,
                             const double* labels, KernelType kernel, double c, double gamma,
                             double coef0, SvmModel** model, double* objective,
                             Index* support_vectors) {
  return guarded([&] {
    SvmResult result =
        svm_train(*context, {samples(cells, offsets, indices, rows, columns), {labels, rows}},
                  {.kernel = {.type = kernel, .gamma = gamma, .coef0 = coef0}, .c = c});
    *objective = result.objective;
    *support_vectors = result.model.coefficients.rows();
    *model = new SvmModel(std::move(result.model));
  });
}

// The model is prepared anew, as part of the time.
const char* reckon_svm_predict(const Context* context, const void* cells, const Index* offsets,
                               const std::int32_t* indices, Index rows, Index columns,
                               const SvmModel* model, double* labels) {
  return guarded([&] {
    PreparedSvm prepared(*context, *model, rows);
    svm_predict_into(*context, prepared, samples(cells, offsets, indices, rows, columns),
                     {labels, rows});
  });
}

void reckon_free_svm(SvmModel* model) { delete model; }
}
