// Double-double arithmetic, over a lane type. No include guard: see reckon/kernel/scalar.hpp.
// An operation is off by a few times 2^-106 of its operands' size.

/// The number high + low, where `high` is the nearest double.
template <class V>
struct Twofold {
  V high;
  V low;
};

template <class V>
RECKON_LANES Twofold<V> normalized(V large, V small) {
  const V high = large + small;
  return {high, small - (high - large)};
}

template <class V>
RECKON_LANES Twofold<V> operator+(Twofold<V> a, Twofold<V> b) {
  V lost = a.low + b.low;
  add_carrying(a.high, lost, b.high);
  return normalized(a.high, lost);
}

template <class V>
RECKON_LANES Twofold<V> exact_product(V a, V b) {
  const V high = a * b;
  return {high, FusedMulAdd(a, b, Splat<V>(0) - high)};
}

template <class V>
RECKON_LANES Twofold<V> operator*(Twofold<V> a, Twofold<V> b) {
  const Twofold<V> product = exact_product(a.high, b.high);
  return normalized(product.high, MulAdd(a.high, b.low, MulAdd(a.low, b.high, product.low)));
}
