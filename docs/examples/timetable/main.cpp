// Puts five lectures into four hours and two rooms, and breaks as few wishes as it can.
#include <iostream>
#include <reckon/csp.hpp>

int main() try {
  using namespace reckon::csp;
  Model model;
  std::vector<Var> lectures;
  std::vector<Var> bookings;
  for (const char* name : {"logic", "search", "games", "vision", "robots"}) {
    const Var hour = lectures.emplace_back(model.variable(9, 12, name));
    const Var room = model.boolean();
    model.add(bookings.emplace_back(model.variable(18, 25)) == 2 * hour + room);
  }
  const auto hour = [&](const char* name) { return model.find(name); };

  model.add(all_different(bookings));
  model.add(all_different({hour("logic"), hour("search"), hour("games")}));  // One teacher.
  model.add(hour("search") < hour("games"));
  model.add(hour("vision") < hour("robots"));

  for (const Var lecture : lectures) model.prefer(lecture > 9, 2);
  model.prefer(hour("games") < 12, 3);
  model.prefer(hour("logic") < hour("search"));
  model.prefer(hour("robots") == hour("vision") + 1);

  const Result result = solve(reckon::Context(), model);
  if (!result.solution) return 1;
  for (const Var lecture : lectures) {
    std::cout << model.name(lecture) << " at " << (*result.solution)[lecture] << '\n';
  }
  std::cout << to_string(result.status) << ", with a penalty of " << result.objective << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
