// A grid world's values as a heat map, with its policy as arrows.
#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <limits>

#include "host/core/message.hpp"
#include "reckon/core/parallel.hpp"
#include "reckon/io/mdp_file.hpp"
#include "reckon/io/output_file.hpp"

namespace reckon::io {
namespace {

constexpr Index kMostTiles = 80;  // Along a side.
constexpr Index kLargestTile = 72;
constexpr Index kSmallestLabeledTile = 44;
constexpr Index kDrawingSize = 960;
constexpr Index kMargin = 16;
constexpr Index kLegendWidth = 256;
constexpr Index kLegendHeight = 48;
constexpr std::string_view kWallColor = "#3b3b3b";
constexpr std::string_view kInfiniteColor = "#d0d0d0";

// Lightness rises throughout, so the order survives color blindness and gray print.
constexpr std::array<std::array<int, 3>, 5> kRamp = {
    {{68, 28, 110}, {52, 96, 160}, {34, 152, 142}, {122, 204, 92}, {250, 232, 84}}};

std::string color_at(double position) {
  const double scaled = position * (kRamp.size() - 1);
  const auto stop = std::min(static_cast<std::size_t>(scaled), kRamp.size() - 2);
  const auto channel = [&](int i) {
    return std::lround(std::lerp(kRamp[stop][i], kRamp[stop + 1][i], scaled - stop));
  };
  return message("rgb(", channel(0), ",", channel(1), ",", channel(2), ")");
}

std::string label_of(double value) { return message(std::setprecision(3), value); }

// A square of cells.
struct Tile {
  double sum = 0;
  Index cells = 0;  // Walls apart.
  bool has_terminal = false;
  std::array<Index, 4> votes = {};

  double value() const { return sum / static_cast<double>(cells); }
};

class Picture {
 public:
  Picture(const GridWorld& grid, std::span<const double> values,
          std::span<const std::int32_t> policy)
      : span_(divide_up(std::max(grid.rows(), grid.columns()), kMostTiles)),
        tiles_(divide_up(grid.rows(), span_), divide_up(grid.columns(), span_)),
        size_(std::min(kLargestTile, kDrawingSize / std::max(tiles_.rows(), tiles_.columns()))) {
    for (std::int32_t state = 0; state < grid.model().states(); ++state) {
      const CellRole role = grid.kind(state).role;
      if (role == CellRole::wall) continue;
      Tile& tile = tiles_(state / grid.columns() / span_, state % grid.columns() / span_);
      tile.sum += values[state];
      ++tile.cells;
      tile.has_terminal = tile.has_terminal || role == CellRole::terminal;
      if (!policy.empty() && policy[state] != kNoAction) ++tile.votes.at(policy[state]);
    }
    for (const Tile& tile : tiles_.cells()) {
      if (tile.cells == 0 || !std::isfinite(tile.value())) continue;
      least_ = std::min(least_, tile.value());
      greatest_ = std::max(greatest_, tile.value());
    }
  }

  void write(OutputFile& file) const {
    const Index width = std::max(tiles_.columns() * size_, kLegendWidth) + 2 * kMargin;
    const Index height = tiles_.rows() * size_ + kLegendHeight + 2 * kMargin + (span_ > 1 ? 16 : 0);
    const double arm = static_cast<double>(size_) * (is_labeled() ? 0.2 : 0.32);
    file.write(message(
        R"(<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width=")",
        width, R"(" height=")", height, R"(" viewBox=")", -kMargin, " ", -kMargin, " ", width, " ",
        height, R"(" font-family="sans-serif" font-size="13">)", "\n",
        "<title>Values and policy</title>\n", R"(<defs><path id="arrow" d="M0 )", arm, "V", -arm,
        "M", -0.6 * arm, " ", -0.3 * arm, "L0 ", -arm, "L", 0.6 * arm, " ", -0.3 * arm,
        R"(" fill="none" stroke-linecap="round" stroke-linejoin="round" stroke-width=")",
        std::max(1.0, arm / 5), R"("/></defs>)", "\n"));
    file.write(rectangle(-kMargin, -kMargin, width, height, "white"));
    for (Index row = 0; row < tiles_.rows(); ++row) {
      for (Index column = 0; column < tiles_.columns(); ++column) {
        file.write(draw(tiles_(row, column), column * size_, row * size_));
      }
    }
    if (least_ <= greatest_) file.write(legend(tiles_.rows() * size_ + kMargin));
    file.write("</svg>\n");
  }

 private:
  bool is_labeled() const { return size_ >= kSmallestLabeledTile; }

  static std::string rectangle(Index x, Index y, Index width, Index height, std::string_view fill,
                               std::string_view more = "") {
    return message(R"(<rect x=")", x, R"(" y=")", y, R"(" width=")", width, R"(" height=")", height,
                   R"(" fill=")", fill, '"', more, "/>\n");
  }

  static std::string text(double x, double y, std::string_view anchor, std::string_view ink,
                          const std::string& content) {
    return message(R"(<text x=")", x, R"(" y=")", y, R"(" text-anchor=")", anchor, R"(" fill=")",
                   ink, R"(">)", content, "</text>\n");
  }

  std::string draw(const Tile& tile, Index x, Index y) const {
    if (tile.cells == 0) return rectangle(x, y, size_, size_, kWallColor);
    const bool is_finite = std::isfinite(tile.value());
    const double position =
        is_finite && greatest_ > least_ ? (tile.value() - least_) / (greatest_ - least_) : 1;
    const std::string_view ink = position < 0.55 ? "white" : "black";
    std::string svg =
        rectangle(x, y, size_, size_, is_finite ? color_at(position) : kInfiniteColor);
    if (tile.has_terminal) {
      const Index inset = std::max<Index>(1, size_ / 12);
      svg += rectangle(x + inset, y + inset, size_ - 2 * inset, size_ - 2 * inset, "none",
                       message(R"( stroke=")", ink, '"'));
    }
    const auto favorite = std::ranges::max_element(tile.votes);
    const bool has_arrow = *favorite > 0;
    const double middle = x + size_ / 2.0;
    if (has_arrow) {
      svg += message(R"(<use xlink:href="#arrow" stroke=")", ink, R"(" transform="translate()",
                     middle, " ", y + size_ * (is_labeled() ? 0.38 : 0.5), ") rotate(",
                     90 * (favorite - tile.votes.begin()), ")\"/>\n");
    }
    if (!is_labeled()) return svg;
    return svg + text(middle, has_arrow ? y + size_ * 0.86 : y + size_ / 2.0 + 5, "middle", ink,
                      label_of(tile.value()));
  }

  std::string legend(Index y) const {
    constexpr Index kStep = 4;
    std::string svg;
    for (Index x = 0; x < kLegendWidth; x += kStep) {
      svg += rectangle(x, y, kStep, 12, color_at(static_cast<double>(x) / (kLegendWidth - kStep)));
    }
    svg += text(0, y + 28, "start", "black", label_of(least_)) +
           text(kLegendWidth / 2.0, y + 28, "middle", "black", "value") +
           text(kLegendWidth, y + 28, "end", "black", label_of(greatest_));
    if (span_ == 1) return svg;
    return svg + text(0, y + 46, "start", "black",
                      message("Each square is the mean of ", span_, " x ", span_, " cells."));
  }

  Index span_;  // Cells along a tile's side.
  Matrix<Tile> tiles_;
  Index size_;  // Of a tile, in pixels.
  double least_ = std::numeric_limits<double>::infinity();
  double greatest_ = -least_;
};

}  // namespace

void write_grid_svg(const std::filesystem::path& path, const GridWorld& grid,
                    std::span<const double> values, std::span<const std::int32_t> policy) {
  const Index states = grid.model().states();
  if (std::ssize(values) != states || (!policy.empty() && std::ssize(policy) != states)) {
    throw InvalidInput(message("the values and the policy must have ", states, " entries"));
  }
  if (std::ranges::any_of(policy, [](int a) { return a < kNoAction || a > 3; })) {
    throw InvalidInput("a grid world's actions are 0 to 3");
  }
  OutputFile file(path);
  Picture(grid, values, policy).write(file);
  file.commit();
}

}  // namespace reckon::io
