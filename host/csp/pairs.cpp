// Tables of two columns with few values: for each value of x, the bits of y's values that it
// allows.
#include <array>

#include "host/csp/propagators.hpp"

namespace reckon::csp {
namespace {

template <int Words>
class Pairs final : public Propagator {
 public:
  Pairs(const Store& store, Var x, Var y, std::span<const Value> tuples)
      : x_{x, store.least(x)},
        y_{y, store.least(y)},
        partners_(store.most(x) - store.least(x) + 1) {
    for (std::size_t i = 0; i < tuples.size(); i += 2) {
      const auto row = static_cast<Bits>(tuples[i] - x_.first);
      const auto column = static_cast<Bits>(tuples[i + 1] - y_.first);
      if (row < partners_.size() && column / 64 < Words)
        partners_[row][column / 64] |= Bits{1} << column % 64;
    }
  }

  Verdict propagate(Store& store) override {
    const Set xs = x_.values(store);
    const Set ys = y_.values(store);
    Set kept_xs = {};
    Set kept_ys = {};
    for (int word = 0; word < Words; ++word) {
      for (Bits rest = xs[word]; rest != 0; rest &= rest - 1) {
        const Set& partners = partners_[64 * word + std::countr_zero(rest)];
        Bits met = 0;
        for (int i = 0; i < Words; ++i) {
          kept_ys[i] |= partners[i];
          met |= partners[i] & ys[i];
        }
        kept_xs[word] |= met != 0 ? rest & -rest : 0;
      }
    }
    if (!x_.keep(store, kept_xs) || !y_.keep(store, kept_ys)) return Verdict::failed;
    return store.is_fixed(x_.variable) || store.is_fixed(y_.variable) ? Verdict::entailed
                                                                      : Verdict::stable;
  }

 private:
  using Set = std::array<Bits, Words>;

  // With one word, `first` is where the domain's own bits start.
  struct Side {
    Var variable;
    Value first;

    Set values(const Store& store) const {
      if constexpr (Words == 1) return {store.domain(variable).bits};
      Set set;
      for (Value word = 0; word < Words; ++word)
        set[word] = store.window(variable, first + 64 * word);
      return set;
    }

    bool keep(Store& store, const Set& kept) const {
      if constexpr (Words == 1) return store.keep_bits(variable, kept[0]);
      const Set had = values(store);
      for (Value word = 0; word < Words; ++word) {
        for (Bits lost = had[word] & ~kept[word]; lost != 0; lost &= lost - 1) {
          if (!store.remove(variable, first + 64 * word + std::countr_zero(lost))) return false;
        }
      }
      return true;
    }
  };

  Side x_;
  Side y_;
  std::vector<Set> partners_;
};

}  // namespace

bool post_pairs(Store& store, Var x, Var y, std::span<const Value> tuples) {
  const auto post_in = [&]<int Words>() {
    if (std::max(store.size(x), store.size(y)) > Value{64} * Words) return false;
    add_watching(store, std::make_unique<Pairs<Words>>(store, x, y, tuples), std::array{x, y},
                 on_any);
    return true;
  };
  return post_in.operator()<1>() || post_in.operator()<2>() || post_in.operator()<4>();
}

}  // namespace reckon::csp
