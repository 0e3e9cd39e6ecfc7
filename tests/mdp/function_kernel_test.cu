// A user's own function, compiled for the device as the manual shows it.
#include <gtest/gtest.h>

#include <cmath>

#include "reckon/cuda/function_mdp.cuh"
#include "reckon/reckon.hpp"

namespace reckon::test {

struct Descent {
  RECKON_HD static std::int32_t states() { return 700; }
  RECKON_HD static std::int32_t actions() { return 2; }
  template <class Emit>
  RECKON_HD void transitions(std::int32_t state, std::int32_t action, Emit emit) const {
    if (state > 0) emit(state - action, 1.0, -1.0);
  }
};

TEST(FunctionKernel, OneSourceRunsOnBothBackends) {
  const DeviceList list = list_devices();
  if (list.devices.empty()) GTEST_SKIP() << list.why_none;
  const FunctionMdp mdp = cuda::function_mdp(Context(), Descent{});
  for (const Backend backend : {Backend::cpu, Backend::cuda}) {
    const MdpSolution solution = solve_mdp(Context({.backend = backend}), mdp, {.discount = 0.5});
    EXPECT_EQ(solution.report.backend, backend);
    EXPECT_EQ(solution.policy[1], 1);
    for (int state = 0; state < Descent::states(); ++state) {
      ASSERT_NEAR(solution.values[state], 2 * std::pow(0.5, state) - 2, 1e-6);
    }
  }
}

}  // namespace reckon::test
