#include "bench/peers/bridge.hpp"
#include "reckon/reckon.hpp"

using namespace reckon;

// Only the built model is taken from `prepared`: every scratch array is made anew, within the time.
extern "C" const char* reckon_solve_mdp(const Context* context, const PreparedMdp* prepared,
                                        double discount, double tolerance, MdpMethod method,
                                        double* values, std::int32_t* policy, Index* sweeps) {
  return guarded([&] {
    PreparedMdp fresh(*context, prepared->model());
    const Index states = fresh.model().states();
    *sweeps = solve_mdp_into(*context, fresh, {values, states}, {policy, states},
                             {.discount = discount, .tolerance = tolerance, .method = method})
                  .iterations;
  });
}
