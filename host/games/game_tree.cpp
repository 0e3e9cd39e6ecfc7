#include "reckon/games/game_tree.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::games {
namespace {

using Node = TreePosition::Node;

constexpr double kNotGiven = -1;

// Keeps its own stack, so that deep nesting is an error and not a crash.
class TreeParser {
 public:
  explicit TreeParser(std::string_view text) : text_(text) {}

  std::vector<Node> parse() && {
    while (true) {
      Node node = start_node();
      if (node.children > 0) {
        if (std::ssize(open_) >= kMostPlies)
          fail("the tree is deeper than ", kMostPlies, " levels");
        open_.push_back({node, {}});
        continue;
      }
      for (; !open_.empty(); node = close()) {
        open_.back().children.push_back(node);
        if (take(',')) break;
        if (!take(')')) fail("expected ',' or ')'", found());
      }
      if (!open_.empty()) continue;
      if (peek() != 0 || at_ < text_.size()) fail("expected the end of the tree", found());
      nodes_.push_back(node);
      return std::move(nodes_);
    }
  }

 private:
  struct OpenNode {
    Node node;
    std::vector<Node> children;
  };

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    const std::string_view before = text_.substr(0, at_);
    throw InvalidInput(
        message("line ", 1 + std::count(before.begin(), before.end(), '\n'), ": ", cause...));
  }

  std::string found() const {
    if (at_ >= text_.size()) return ", and found the end";
    std::size_t end = at_ + 1;
    while (end < std::min(text_.size(), at_ + 12) && std::isgraph(text_[end] & 0xff) != 0) ++end;
    while (end < text_.size() && (text_[end] & 0xc0) == 0x80) ++end;  // A whole UTF-8 character.
    return message(", and found '", text_.substr(at_, end - at_), "'");
  }

  char peek() {
    while (at_ < text_.size()) {
      if (text_[at_] == '#') {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (std::isspace(text_[at_] & 0xff) != 0) {
        ++at_;
      } else {
        return text_[at_];
      }
    }
    return 0;
  }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  double decimal() {
    take('+');
    double value = 0;
    const auto [end, error] =
        std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc() || !std::isfinite(value)) fail("expected a finite number", found());
    at_ = end - text_.data();
    return value;
  }

  double number() {
    const double value = decimal();
    const double quotient = take('/') ? value / decimal() : value;
    if (!std::isfinite(quotient)) fail("a fraction is not finite");
    return quotient;
  }

  int mover() {
    static const std::map<std::string, int> kMovers = {
        {"max", 0},     {"min", 1},     {"chance", kChance}, {"player1", 0},
        {"player2", 1}, {"player3", 2}, {"player4", 3}};
    std::string word;
    while (at_ + word.size() < text_.size() && std::isalnum(text_[at_ + word.size()] & 0xff) != 0) {
      word += static_cast<char>(std::tolower(text_[at_ + word.size()] & 0xff));
    }
    const auto known = kMovers.find(word);
    if (known == kMovers.end())
      fail("expected max, min, chance, player1 to player4 or a number", found());
    at_ += word.size();
    if (!take('(')) fail("expected '('", found());
    return known->second;
  }

  // A leaf, or the head of a node whose children follow, which is marked by a child count of 1.
  Node start_node() {
    Node node = {.probability = kNotGiven};
    while (true) {
      if (std::isalpha(peek() & 0xff) != 0) {
        node.mover = mover();
        node.children = 1;
        return node;
      }
      if (take('[')) return read_returns(node);
      const double value = number();
      if (node.probability != kNotGiven || !take(':')) {
        node.returns[0] = value;
        node.returns[1] = 0 - value;
        return node;
      }
      if (open_.empty() || open_.back().node.mover != kChance)
        fail("only chance's outcomes have probabilities");
      if (value < 0) fail("the probability ", value, " is negative");
      node.probability = value;
    }
  }

  Node read_returns(Node node) {
    for (double& value : node.returns) {
      value = number();
      if (take(']')) return node;
      if (!take(',')) fail("expected ',' or ']'", found());
    }
    fail("a leaf has returns for more than ", TreePosition::kPlayers, " players");
  }

  void normalize(std::vector<Node>& outcomes) const {
    const auto given = std::count_if(outcomes.begin(), outcomes.end(), [](const Node& node) {
      return node.probability != kNotGiven;
    });
    double sum = 0;
    for (const Node& node : outcomes) sum += node.probability;
    if (given > 0 && given < std::ssize(outcomes)) fail("only some outcomes have probabilities");
    if (given > 0 && std::abs(sum - 1) > 1e-5) fail("the probabilities sum to ", sum, ", not 1");
    for (Node& node : outcomes) node.probability /= sum;
  }

  Node close() {
    auto [node, children] = std::move(open_.back());
    open_.pop_back();
    if (children.size() > TreePosition::kMaxMoves) {
      fail("a node has ", children.size(), " children, and the most is ", TreePosition::kMaxMoves);
    }
    if (nodes_.size() > INT32_MAX / 2) fail("the tree has too many nodes");
    if (node.mover == kChance) normalize(children);
    node.first_child = static_cast<int>(nodes_.size());
    node.children = static_cast<int>(children.size());
    nodes_.insert(nodes_.end(), children.begin(), children.end());
    return node;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<OpenNode> open_;
  std::vector<Node> nodes_;
};

}  // namespace

GameTree::GameTree(std::string_view text) : nodes_(TreeParser(text).parse()) {}

TreePosition GameTree::root() const {
  TreePosition position;
  position.on_host_ = nodes_.data();
  position.on_device_ = on_device_.data();
  position.index_ = static_cast<int>(nodes_.size()) - 1;
  return position;
}

void GameTree::upload(const Context& context) {
  Buffer<Node> copied(context, Memory::device, std::ssize(nodes_));
  copy(context, nodes_, copied.view());
  on_device_ = std::move(copied);
}

}  // namespace reckon::games
