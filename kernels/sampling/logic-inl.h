// The samplers, written once for a pack of vector lanes and for a GPU thread. It has no include
// guard: include it inside a namespace that has the lane types Word, Real and Flag, the register
// type Bits of which a Word has kParts, and the functions of thread_lanes.hpp.

/// xoshiro128++ (Blackman and Vigna, 2019). Philox seeds it, and is too slow for every draw.
struct Generator {
  Bits state[4];
};

RECKON_LANES Word random_word(Generator& generator) {
  Bits(&s)[4] = generator.state;
  Word word;
  RECKON_UNROLL for (int i = 0; i < kParts; ++i) {
    part(word, i) = RotateRight<25>(s[0] + s[3]) + s[0];
    const Bits shifted = ShiftLeft<9>(s[1]);
    s[2] = s[2] ^ s[0];
    s[3] = s[3] ^ s[1];
    s[1] = s[1] ^ s[2];
    s[0] = s[0] ^ s[3];
    s[2] = s[2] ^ shifted;
    s[3] = RotateRight<21>(s[3]);
  }
  return word;
}

/// An odd multiple of 2^-24 below 1, so a total times it is above 0 and below that total.
RECKON_LANES Real random_fraction(Generator& generator) {
  return as_real((random_word(generator) >> 9) | 0x3F800000U) - (1 - 0x1p-24F);
}

struct Sample {
  Word* words;
  std::int32_t stride;
};

RECKON_LANES Word& word_of(const Sample& sample, std::int32_t word) {
  return sample.words[Index{word} * sample.stride];
}

RECKON_LANES Word read(const Sample& sample, const Field& field) {
  return (word_of(sample, field.word) >> field.shift) & field.mask;
}

RECKON_LANES void write(const Sample& sample, const Field& field, const Word& state) {
  Word& word = word_of(sample, field.word);
  word = (word & ~(field.mask << field.shift)) | (state << field.shift);
}

RECKON_LANES Word index_of(const ProgramView& program, const Lookup& lookup, const Sample& sample,
                           Word index) {
  for (std::int32_t i = lookup.terms.begin; i < lookup.terms.end; ++i) {
    const Term& term = program.terms.data[i];
    index = index + read(sample, term.field) * term.stride;
  }
  return index;
}

RECKON_HD inline void draw_all(const ProgramView& program, Range draws, Sample sample,
                               Generator& shared_generator) {
  Generator generator = shared_generator;  // A copy stays in registers.
  for (std::int32_t i = draws.begin; i < draws.end; ++i) {
    const Draw draw = program.draws.data[i];
    const std::uint32_t buckets = (1U << draw.bits) - 1;
    const Word random = random_word(generator);
    const Word bucket = random & buckets;
    const Word index = index_of(program, draw.lookup, sample, bucket);
    const Word entry = look_up(program.tables.data + draw.lookup.table, draw.lookup.size, index);
    const Word chance = random | buckets;
    const Word threshold = entry | buckets;
    Word state = IfThenElse(chance < threshold, bucket, entry & buckets);
    if (const Flag tie = chance == threshold; any(tie)) {
      const Word fine = gather(program.fine.data + draw.fine, index);
      state = IfThenElse(both(tie, random_word(generator) < fine), bucket, state);
    }
    write(sample, draw.field, state);
  }
  shared_generator = generator;
}

/// mantissa * 2^(exponent - kExponentBias). Each lane has its own exponent, so nothing underflows.
struct Weight {
  Real mantissa;
  Word exponent;
};

RECKON_LANES Weight one() { return {1.0F, kExponentBias}; }

/// Brings the mantissa into [1, 2). A weight of 0 gets the exponent 0.
RECKON_LANES void renormalize(Weight& weight) {
  const Word bits = as_word(weight.mantissa);
  const Flag zero = bits == 0U;
  weight.exponent = IfThenElse(zero, Word(0U), weight.exponent + (bits >> 23) - 127U);
  weight.mantissa = as_real(IfThenElse(zero, bits, (bits & 0x7FFFFFU) | 0x3F800000U));
}

/// In units of a larger or equal exponent. What is too small for its square to be normal becomes 0.
RECKON_LANES Real in_units_of(const Weight& weight, const Word& exponent) {
  const Word drop = exponent - weight.exponent;
  return weight.mantissa * as_real(IfThenElse(drop < 63U, (127U - drop) << 23, Word(0U)));
}

RECKON_HD inline Weight product_of(const ProgramView& program, Range lookups, Sample sample) {
  Weight weight = one();
  for (std::int32_t i = lookups.begin; i < lookups.end; ++i) {
    const Lookup& lookup = program.lookups.data[i];
    if (lookup.renormalize) renormalize(weight);
    const Word index = index_of(program, lookup, sample, 0U);
    weight.mantissa =
        weight.mantissa * as_real(look_up(program.tables.data + lookup.table, lookup.size, index));
  }
  renormalize(weight);
  return weight;
}

// A few states are weighed at a time, and one of them replaces the choice so far with a chance in
// proportion to its weight. So a variable with any number of states needs only registers.
template <int Count, bool Renormalizes>
RECKON_LANES void weigh_states(const ProgramView& program, const Update& update, std::int32_t first,
                               const Sample& sample, const Real& fraction, Weight& total,
                               Word& choice) {
  Weight weights[Count];
  RECKON_UNROLL for (Weight& weight : weights) weight = one();
  for (std::int32_t i = update.lookups.begin; i < update.lookups.end; ++i) {
    const Lookup& lookup = program.lookups.data[i];
    const Word index = index_of(program, lookup, sample, 0U);
    const std::uint32_t* table = program.tables.data + lookup.table + first * lookup.size;
    RECKON_UNROLL for (int s = 0; s < Count; ++s) {
      if (Renormalizes && lookup.renormalize) renormalize(weights[s]);
      const Word entry = look_up(table + s * lookup.size, lookup.size, index);
      weights[s].mantissa = weights[s].mantissa * as_real(entry);
    }
  }
  if constexpr (Renormalizes) {
    Word top = total.exponent;
    RECKON_UNROLL for (Weight& weight : weights) {
      renormalize(weight);
      top = Max(top, weight.exponent);
    }
    RECKON_UNROLL for (Weight& weight : weights) weight.mantissa = in_units_of(weight, top);
    total = {in_units_of(total, top), top};
  }
  RECKON_UNROLL for (int s = 1; s < Count; ++s) {
    weights[s].mantissa = weights[s].mantissa + weights[s - 1].mantissa;
  }
  total.mantissa = total.mantissa + weights[Count - 1].mantissa;
  const Real point = fraction * total.mantissa;
  RECKON_UNROLL for (int s = Count - 1; s >= 0; --s) {
    const auto state = static_cast<std::uint32_t>(first + s);
    choice = IfThenElse(point < weights[s].mantissa, Word(state), choice);
  }
}

template <bool Renormalizes>
RECKON_LANES Word redraw(const ProgramView& program, const Update& update, const Sample& sample,
                         Generator& generator) {
  Weight total = {0.0F, 0U};
  Word choice = 0U;
  for (std::int32_t first = 0; first < update.states; first += kStatesAtOnce) {
    const Real fraction = random_fraction(generator);
    const std::int32_t left = update.states - first;
    if (left <= 2) {  // A lone last state is paired with a table of zeros.
      weigh_states<2, Renormalizes>(program, update, first, sample, fraction, total, choice);
    } else if (left == 3) {
      weigh_states<3, Renormalizes>(program, update, first, sample, fraction, total, choice);
    } else {
      weigh_states<4, Renormalizes>(program, update, first, sample, fraction, total, choice);
    }
  }
  return choice;
}

RECKON_HD inline void sweep(const ProgramView& program, Sample sample,
                            Generator& shared_generator) {
  Generator generator = shared_generator;
  for (Index i = 0; i < program.updates.size; ++i) {
    const Update update = program.updates.data[i];
    write(sample, update.field,
          update.renormalizes ? redraw<true>(program, update, sample, generator)
                              : redraw<false>(program, update, sample, generator));
  }
  shared_generator = generator;
}

/// A Metropolis-Hastings move to an independent proposal, which crosses what single updates cannot.
/// Returns the lanes whose state is impossible afterwards.
RECKON_HD inline Flag jump(const ProgramView& program, Sample sample, Sample proposal,
                           Generator& generator, bool forced) {
  draw_all(program, program.proposal, proposal, generator);
  const Weight offered = product_of(program, program.weight, proposal);
  const Weight held = forced ? Weight{0.0F, 0U} : product_of(program, program.weight, sample);
  const Word top = Max(offered.exponent, held.exponent);
  const Flag stays =
      in_units_of(offered, top) < random_fraction(generator) * in_units_of(held, top);
  for (std::int32_t word = 0; word < program.proposed_words; ++word) {
    word_of(sample, word) = IfThenElse(stays, word_of(sample, word), word_of(proposal, word));
  }
  return top == 0U;
}

/// `observer` has impossible(Flag) and count(Sample).
template <class Observer>
RECKON_LANES void run_job(const ProgramView& program, const ChainJob& job, const Sample& sample,
                          const Sample& proposal, Generator& generator, const Observer& observer) {
  for (Index i = 0; i < job.jumps; ++i) {
    const Flag impossible = jump(program, sample, proposal, generator, job.restart && i == 0);
    if (i + 1 == job.jumps) observer.impossible(impossible);
  }
  for (Index number = job.first_sweep + 1; number <= job.first_sweep + job.sweeps; ++number) {
    if (job.jump_every > 0 && number % job.jump_every == 0) {
      jump(program, sample, proposal, generator, false);
    }
    sweep(program, sample, generator);
    if (job.tally_every > 0 && number % job.tally_every == 0) {
      draw_all(program, program.forward, sample, generator);
      observer.count(sample);
    }
  }
}
