// What the samplers' loops share.
#pragma once

#include <algorithm>
#include <functional>

#include "host/bayes/program_builder.hpp"
#include "reckon/core/run.hpp"

namespace reckon::bayes {

/// Picks the backend for `passes` samples or sweeps, of which at most `width` can run at once.
/// Returns whether it is CUDA.
bool place_sampler(Run& run, const sampling::Program& program, double passes, double width,
                   Memory output = Memory::host);

/// Calls `step(first, count)` over [0, total), in multiples of `unit` that take about 10 to 40 ms.
/// Returns how far it got before any interruption; the first step always runs.
Index run_in_steps(Run& run, const Progress& so_far, Index total, Index unit,
                   const std::function<void(Index, Index)>& step);

/// Adds draws from the variables' own tables, parents first.
void add_own_draws(ProgramBuilder& builder, sampling::Range& draws, const Question& question,
                   std::span<const int> variables);

/// Throws NoAnswer if a row does not sum to 1, so that drawing from it would change the model.
void require_normalized(const Network& network, std::string_view method);

/// How far two more samples, each with this share of all weight, could move an estimate. The spread
/// of the samples alone says too little about a state that was drawn seldom or never.
double small_count_error(double probability, double sample_share);

/// A seed for another use, unrelated to the streams of `seed` itself.
std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t use);

}  // namespace reckon::bayes
