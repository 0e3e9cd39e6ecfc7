// Sums that carry their own rounding error, over a lane type of doubles. It has no include guard:
// include it inside a namespace that sees Splat and FusedMulAdd.

/// Adds `term` to `sum`, and what that rounds away to `lost` (Knuth's two-sum).
template <class V>
RECKON_LANES void add_carrying(V& sum, V& lost, V term) {
  const V total = sum + term;
  const V taken = total - sum;
  lost = lost + ((sum - (total - taken)) + (term - taken));
  sum = total;
}

/// (sum + lost) / (divisor + divisor_lost), rounded as if both were exact.
template <class V>
RECKON_LANES V divide_carrying(V sum, V lost, double divisor, double divisor_lost) {
  const V inverse = Splat<V>(1 / (divisor + divisor_lost));
  const V guess = (sum + lost) * inverse;
  const V rest =
      FusedMulAdd(guess, Splat<V>(-divisor), sum) + (lost - guess * Splat<V>(divisor_lost));
  return FusedMulAdd(rest, inverse, guess);
}
