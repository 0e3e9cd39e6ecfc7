// A sampler as flat arrays. A sample is a few 32-bit words with a field for each variable, and
// every table is read at an index made from fields. Evidence has been sliced out already.
#pragma once

#include <cstdint>
#include <vector>

#include "reckon/core/view.hpp"

namespace reckon::sampling {

/// Vector loads may pass the end of the last table by this many entries.
inline constexpr int kTablePadding = 16;
/// A product of entries may fall this many powers of 2 before its exponent is taken out.
inline constexpr int kMantissaRange = 96;
inline constexpr std::uint32_t kExponentBias = 1U << 31;
/// How many states of a variable one turn of a Gibbs update weighs.
inline constexpr int kStatesAtOnce = 4;

struct Range {
  std::int32_t begin = 0;
  std::int32_t end = 0;

  RECKON_HD std::int32_t size() const { return end - begin; }
};

/// A mask of 0 stands for a variable with one state.
struct Field {
  std::int32_t word = 0;
  std::int32_t shift = 0;
  std::uint32_t mask = 0;
};

struct Term {
  Field field;
  std::uint32_t stride = 0;
};

struct Lookup {
  Range terms;             // Their sum is the index.
  std::int32_t table = 0;  // Where it starts in `tables`.
  std::int32_t size = 0;
  bool renormalize = false;  // Whether to take the exponent out before this entry is multiplied in.
};

/// Walker's alias method, with 2^bits buckets to a row. An entry holds a threshold above the
/// bucket's other state. The threshold's next 32 bits are in `fine`, and settle ties.
struct Draw {
  Lookup lookup;
  Field field;
  std::int32_t bits = 0;
  std::int32_t fine = 0;
};

/// Redraws a variable given its Markov blanket. Each lookup has a table for each state, end to end.
struct Update {
  Range lookups;
  Field field;
  std::int32_t states = 0;
  bool renormalizes = false;
};

struct Tallied {
  Field field;
  std::int32_t states = 0;
  std::int32_t first_cell = 0;
};

struct ProgramFacts {
  Range proposal;    // Draws. For Gibbs, those of a jump.
  Range weight;      // Lookups, whose product is the proposal's weight.
  Range likelihood;  // Lookups that an audit also reports.
  Range forward;     // Draws of the variables that no evidence depends on, after a Gibbs sweep.
  std::int32_t words = 1;
  std::int32_t proposed_words = 0;  // The first ones, which hold all that a jump draws.
  std::int32_t cells = 0;           // Of all tallied variables.
};

template <class T>
using ConstView = VectorView<const T>;
template <class T>
using HostArray = std::vector<T>;

template <template <class> class Array>
struct ProgramOf : ProgramFacts {
  Array<Term> terms;
  Array<Lookup> lookups;
  Array<Draw> draws;
  Array<Update> updates;
  Array<Tallied> tallied;
  Array<std::uint32_t> tables;  // Alias entries, and floats of at most 1.
  Array<std::uint32_t> fine;
};

using Program = ProgramOf<HostArray>;
using ProgramView = ProgramOf<ConstView>;

/// Calls `function` with each array of the programs.
template <class Function, class... Programs>
void for_each_array(const Function& function, Programs&... programs) {
  function(programs.terms...);
  function(programs.lookups...);
  function(programs.draws...);
  function(programs.updates...);
  function(programs.tallied...);
  function(programs.tables...);
  function(programs.fine...);
}

inline ProgramView view_of(const Program& program) {
  ProgramView view;
  static_cast<ProgramFacts&>(view) = program;
  for_each_array([](const auto& array, auto& to) { to = array; }, program, view);
  return view;
}

}  // namespace reckon::sampling
