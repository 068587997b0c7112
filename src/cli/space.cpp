#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/study_keys.hpp"
#include "space/space_file.hpp"
#include "space/space_report.hpp"
#include "text/csv.hpp"

namespace wattune {
namespace {

void print_settings_csv(const Space& space) {
  constexpr std::size_t kPieceBytes = 1U << 16;
  std::vector<std::string> titles;
  std::vector<std::vector<std::string>> cells;
  for (const auto& [name, values] : space.parameters()) {
    titles.push_back(csv_text(name));
    cells.emplace_back();
    for (const Value& value : values) {
      cells.back().push_back(std::holds_alternative<double>(value) ? to_text(value) : csv_text(to_text(value)));
    }
  }
  std::string piece = join(titles, ",") + "\n";
  for (std::size_t point = 0; point < space.size(); ++point) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      piece.append(cells[i][space.indices(point)[i]]).push_back(i + 1 < cells.size() ? ',' : '\n');
    }
    if (piece.size() > kPieceBytes) print(std::exchange(piece, {}));
  }
  print(piece);
}

}  // namespace

int space_command(Arguments& arguments) {
  bool list = false;
  arguments.flag("--list", list, "Print the valid settings, as CSV");
  const std::string path = arguments.parse_with_operands("a study or T1 file", 1, 1).front();

  auto [parameters, constraints, constants] = read_space_file(path, study_options());
  const Space space = Space::constrained(std::move(parameters), constraints, constants);
  if (arguments.json()) {
    print_json(space_json(space, list));
  } else if (list) {
    print_settings_csv(space);
  } else {
    print(space_text(space));
  }
  return 0;
}

}  // namespace wattune
