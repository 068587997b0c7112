#include "auto/budget_file.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "text/text_input.hpp"

namespace wattune {
namespace {

constexpr std::size_t kLargestBudgetFile = 4096;

}  // namespace

double parse_budget_w(std::string_view text) {
  const double watts = parse_power_w(text);
  if (watts < 1) throw bad_input("'{}' is not a budget; it takes a power such as 1700W", excerpt(text));
  return watts;
}

double BudgetFile::read() const {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path_, ignored))
    throw bad_input("there is no regular file {}", excerpt(path_));
  TextInput input(path_);
  std::vector<std::string> values;
  for (std::size_t size = 0; const auto line = input.next_line();) {
    if ((size += line->size()) > kLargestBudgetFile)
      throw bad_input("{} is larger than {} bytes", excerpt(path_), kLargestBudgetFile);
    if (const std::string_view value = trim(line->substr(0, line->find('#'))); !value.empty())
      values.emplace_back(value);
  }
  if (values.size() != 1) throw bad_input("{} has to hold one power, such as 1700W", excerpt(path_));
  return parse_budget_w(values.front());
}

std::optional<double> BudgetFile::read_again() {
  try {
    const double watts = read();
    fault_ = said_ = "";
    return std::exchange(seen_w_, watts) == watts ? seen_w_ : std::nullopt;
  } catch (const Error& error) {
    seen_w_.reset();
    const std::string fault = error.what();
    if (std::exchange(fault_, fault) == fault && std::exchange(said_, fault) != fault)
      warn("the power budget stays as it is: {}", fault_);
    return std::nullopt;
  }
}

}  // namespace wattune
