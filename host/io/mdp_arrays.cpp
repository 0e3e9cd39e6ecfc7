// Dense probabilities and rewards as .npy files, in the layouts of pymdptoolbox and QuantEcon.
#include <limits>

#include "host/io/mdp_formats.hpp"
#include "host/io/npy.hpp"

namespace reckon::io {
namespace {

// An array as [state, action, next state]. A stride of 0 repeats it along that axis.
struct Cube {
  Buffer<double> cells;
  Index by_state = 0;
  Index by_action = 0;
  Index by_next = 0;

  double operator()(Index state, Index action, Index next) const {
    return cells[state * by_state + action * by_action + next * by_next];
  }
};

Cube as_cube(NpyArray array, ArrayLayout layout) {
  const std::size_t state_axis = layout == ArrayLayout::quantecon ? 0 : 1;
  return {std::move(array.cells), array.strides[state_axis], array.strides[1 - state_axis],
          array.strides[2]};
}

ArrayLayout find_layout(const InputFile& file, const NpyArray& array, ArrayLayout given) {
  const std::vector<Index>& shape = array.shape;
  const auto fits = [&](ArrayLayout layout, std::size_t state_axis) {
    return shape.size() == 3 && shape[state_axis] == shape[2] &&
           (given == layout || given == ArrayLayout::automatic);
  };
  const bool actions_first = fits(ArrayLayout::pymdptoolbox, 1);
  const bool states_first = fits(ArrayLayout::quantecon, 0);
  if (!actions_first && !states_first) {
    file.fail("the probabilities have the shape ", array.describe_shape(),
              ", but pymdptoolbox's is (actions, states, states), and QuantEcon's is (states, "
              "actions, states)");
  }
  if (actions_first && states_first && shape[0] > 1) {
    file.fail("the shape ", array.describe_shape(),
              " does not say whether actions or states come first; give --layout pymdptoolbox or "
              "--layout quantecon");
  }
  return actions_first ? ArrayLayout::pymdptoolbox : ArrayLayout::quantecon;
}

Cube read_rewards(InputFile& file, const std::vector<Index>& full_shape, ArrayLayout layout,
                  Index actions) {
  NpyArray array = read_npy_array(file);
  const Index states = full_shape[2];
  if (array.shape == full_shape) return as_cube(std::move(array), layout);
  if (array.shape == std::vector{states}) return {std::move(array.cells), 1};
  if (array.shape == std::vector{states, actions}) {
    return {std::move(array.cells), array.strides[0], array.strides[1]};
  }
  file.fail("the rewards have the shape ", array.describe_shape(), ", but must have (", states,
            ", ", actions, "), (", states, ",) or that of the probabilities");
}

}  // namespace

MdpFile read_mdp_arrays(InputFile& file, const MdpFileOptions& options) {
  NpyArray array = read_npy_array(file);
  const ArrayLayout layout = find_layout(file, array, options.layout);
  const std::vector<Index> shape = array.shape;
  const Index actions = shape[layout == ArrayLayout::quantecon ? 1 : 0];
  if (actions >= INT32_MAX) file.fail("the model has too many actions");
  const Cube probabilities = as_cube(std::move(array), layout);

  std::vector<Cube> rewards;
  for (const std::filesystem::path& path : options.rewards) {
    InputFile rewards_file(file.context(), path);
    rewards.push_back(read_rewards(rewards_file, shape, layout, actions));
  }
  const auto states = static_cast<std::int32_t>(shape[2]);
  MdpDescription description = {states};
  if (rewards.empty()) {
    description.notes.push_back(file.name() + ": every reward is 0, as --rewards names no file");
  }

  const auto append = [&](std::int32_t state, std::vector<Transition>& to) {
    for (std::int32_t action = 0; action < actions; ++action) {
      for (std::int32_t next = 0; next < states; ++next) {
        const double probability = probabilities(state, action, next);
        if (probability == 0) continue;
        double reward = 0;
        for (const Cube& part : rewards) reward += part(state, action, next);
        if (reward == -std::numeric_limits<double>::infinity()) continue;
        to.push_back({state, action, next, probability, reward});
      }
    }
  };
  return finish_mdp(file, std::move(description), options, [&](const MdpOptions& building) {
    return Mdp::from_function(file.context(), states, append, building);
  });
}

}  // namespace reckon::io
