// Which centroids can be nearest, given distances between rounded rows. Written over the lane type,
// and with no include guard: include it inside a namespace that sees Min, Max, Sqrt and Splat.
//
// Let x', c' be the rounded rows, ex = |x - x'| and ec >= |c - c'|. If centroid j is truly no
// further than the apparent best b, then by Cauchy-Schwarz
//   |x' - cj|^2 - |x' - cb|^2  <=  2 ex |cj - cb|  <=  4 ex min(U, largest |c|),
// where U bounds the distance to b; and |x' - c'| is within ec of |x' - c|.

template <class V>
class PointFilter {
 public:
  RECKON_LANES PointFilter(const FilterLimits& limits, V squared_norm, V error)
      : limits_(limits),
        error_(error + Splat<V>(kLeastError)),
        norm_(Sqrt(squared_norm) + error_),
        rounding_(Splat<V>(limits.rounding_by_norm) * squared_norm) {}

  /// The true distance to a centroid whose computed squared distance is `computed` is at most this.
  RECKON_LANES V at_most(V computed) const {
    const V rounded = longest(computed);
    return widen(rounded + error_ + centroid_error(rounded));
  }

  /// And at least this, for it and for every centroid that seems further or takes no part. Only for
  /// a point that is in_range().
  RECKON_LANES V at_least(V computed) const {
    const V limit = Splat<V>(limits_.range / 2);
    const V rounded = Min(limit, Sqrt(Max(computed - rounding_, Splat<V>(0))) *
                                     Splat<V>(1 - limits_.rounding_by_distance));
    return rounded - widen(error_ + centroid_error(rounded));
  }

  /// The filter holds only if no centroid that takes no part can be within `distance`. False for a
  /// point that overflowed, or is not a number.
  RECKON_LANES auto in_range(V distance) const {
    return norm_ + distance < Splat<V>(limits_.range / 4);
  }

  /// A centroid that can be as near as the one at `best` has a computed value of at most this.
  RECKON_LANES V limit_to_beat(V best) const {
    return limit_among(best, Splat<V>(limits_.largest_norm), Splat<V>(limits_.largest_error));
  }

  /// A tighter limit, given the largest squared norm among the centroids within the first one.
  RECKON_LANES V limit_to_beat(V best, V largest_squared_norm) const {
    const V norm = Sqrt(stretch(largest_squared_norm));
    const V error = Min(Splat<V>(limits_.largest_error), error_at_norm(norm));
    return limit_among(best, norm + error, error);
  }

 private:
  RECKON_LANES V widen(V value) const { return value * Splat<V>(1 + kBoundRounding); }
  RECKON_LANES V stretch(V squared) const {
    return squared * Splat<V>(1 + 2 * limits_.rounding_by_distance);
  }
  RECKON_LANES V longest(V computed) const {
    return Sqrt(stretch(Max(computed + rounding_, Splat<V>(0))));
  }
  RECKON_LANES V computed_at(V rounded) const { return stretch(rounded * rounded) + rounding_; }
  RECKON_LANES V error_at_norm(V norm) const {
    return Splat<V>(limits_.error_by_norm) * norm + Splat<V>(limits_.least_error);
  }
  RECKON_LANES V centroid_error(V distance) const {
    return Min(Splat<V>(limits_.largest_error), error_at_norm(norm_ + distance));
  }
  RECKON_LANES V limit_among(V best, V largest_norm, V largest_error) const {
    const V distance = at_most(best);
    const V error = Min(largest_error, error_at_norm(norm_ + distance));
    const V near = longest(best) + error;
    const V spread = Min(distance, largest_norm);
    return computed_at(Sqrt(near * near + Splat<V>(4) * error_ * spread) + error);
  }

  FilterLimits limits_;
  V error_;
  V norm_;
  V rounding_;
};
