// The logic, written once over the lane type. It has no include guard, as each target includes it.
struct SquareRoot {
  int steps;

  template <class V>
  RECKON_LANES V operator()(V x) const {
    V root = Max(x, Splat<V>(1));
    for (int step = 0; step < steps; ++step) root = Splat<V>(0.5) * (root + x / root);
    return root;
  }
};
