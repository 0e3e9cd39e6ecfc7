#include "kernels/rollout/built_in.hpp"

namespace reckon::games {

RECKON_FOR_BUILT_IN_GAMES(template struct, detail::Rollouts);
RECKON_FOR_BUILT_IN_GAMES(template class, detail::Forest);

}  // namespace reckon::games
