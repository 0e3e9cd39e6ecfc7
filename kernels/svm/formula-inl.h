// The kernel functions, over a lane type. No include guard: see reckon/kernel/scalar.hpp.

template <class V>
RECKON_LANES V power_of(V base, int degree, V one) {
  V power = degree % 2 == 1 ? base : one;
  for (int rest = degree / 2; rest > 0; rest /= 2) {
    base = base * base;
    if (rest % 2 == 1) power = power * base;
  }
  return power;
}

template <class V>
RECKON_LANES V apply_kernel(KernelType type, int degree, V argument) {
  const V one = Splat<V>(1);
  if (type == KernelType::rbf) return Exp2(Min(argument, Splat<V>(0)));
  if (type == KernelType::sigmoid) {
    // Formula::scale and shift hold the factor 2 log2(e). Past 2^60 the result is 1 anyway.
    return one - Splat<V>(2) / (Exp2(Min(argument, Splat<V>(60))) + one);
  }
  return type == KernelType::polynomial ? power_of(argument, degree, one) : argument;
}
