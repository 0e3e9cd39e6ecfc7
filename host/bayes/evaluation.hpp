// Runs a circuit on one case, or on a few across lanes.
//
// Nothing underflows: each tensor carries bounds on its positive entries, and is rescaled when they
// near the ends of a double's range. If its entries are too far apart for that, the case is run
// again on logarithms.
#pragma once

#include <vector>

#include "host/bayes/circuit.hpp"
#include "reckon/core/run.hpp"

namespace reckon::bayes {

struct Scratch {
  struct Bounds {
    int low;  // Powers of 2.
    int high;
  };

  Buffer<double> arena;
  Buffer<Bounds> bounds;
};

class Evaluation {
 public:
  enum class Outcome { done, out_of_range, interrupted };

  /// `cases` has as many rows as the arithmetic has cases, or fewer.
  Evaluation(const Run& run, const Network& network, const Circuit& circuit, Scratch& scratch,
             MatrixView<const std::int32_t> cases);

  Outcome evaluate(elimination::Arithmetic arithmetic);
  /// Of one case, in whichever arithmetic it takes. False if interrupted.
  bool sum();

  double log_evidence(int lane = 0) const;
  /// Scales a tensor to a sum of 1.
  void read_posterior(int tensor, int lane, VectorView<double> to) const;
  double* cells(int tensor) const {
    return scratch_.arena.data() + circuit_.tensors[tensor].offset * lanes_;
  }

 private:
  bool logarithmic() const { return arithmetic_ >= elimination::Arithmetic::log_sum; }
  template <int Lanes>
  void load(const Leaf& leaf) const;
  void contract(const Step& step, elimination::Contract function) const;
  bool keep_in_range(int tensor, Scratch::Bounds bounds, bool scales_evidence);

  const Run& run_;
  const Network& network_;
  const Circuit& circuit_;
  Scratch& scratch_;
  MatrixView<const std::int32_t> cases_;
  elimination::Arithmetic arithmetic_ = elimination::Arithmetic::plain;
  int lanes_ = 1;
  std::array<Index, elimination::kBatchCases> exponents_ = {};  // Taken out of P(evidence).
};

}  // namespace reckon::bayes
