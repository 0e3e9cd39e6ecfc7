#include "kernels/rollout/built_in.hpp"

namespace reckon::games {

RECKON_FOR_BUILT_IN_GAMES(template struct, detail::Searches);

}  // namespace reckon::games
