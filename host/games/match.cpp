#include "reckon/games/match.hpp"

#include <cmath>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::games {

double MatchResult::score() const { return (wins + 0.5 * draws) / static_cast<double>(games()); }

double MatchResult::standard_error() const {
  const double mean_square = (wins + 0.25 * draws) / static_cast<double>(games());
  return std::sqrt(std::max(0.0, mean_square - score() * score()) /
                   static_cast<double>(games() - 1));
}

void detail::check_match(const MatchOptions& options) {
  if (options.games < 1)
    throw InvalidInput(message("games must be 1 or more, not ", options.games));
  if (options.opening_plies < 0) {
    throw InvalidInput(message("opening_plies must be 0 or more, not ", options.opening_plies));
  }
}

}  // namespace reckon::games
