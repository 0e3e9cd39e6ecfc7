// Evaluates a policy exactly, by Gaussian elimination within the band of its rows. That is what
// solves small models, queues and long chains, which mix too slowly for sweeps. Each row waits for
// those before it, so it runs on the host whatever the backend.
#pragma once

#include <span>

#include "kernels/bellman/model.hpp"

namespace reckon::bellman {

/// In the time of a sweep's multiply-add. Infinite if the band is too wide to keep.
double elimination_cost(const Context& context, const ModelView& model,
                        std::span<const std::int32_t> policy);

/// Replaces d by the x for which x = d + discount * P x. If the policy never ends, x is huge.
void eliminate(const ModelView& model, std::span<const std::int32_t> policy, double discount,
               std::span<double> steps);

}  // namespace reckon::bellman
