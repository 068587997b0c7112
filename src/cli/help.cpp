#include "cli/help.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"

namespace wattune {
namespace {

constexpr std::size_t kTextColumn = 29, kWidth = 100;

std::string option_lines(const OptionHelp& option) {
  std::string lines, line = fmt::format("  {:<{}} ", option.usage, kTextColumn - 4);
  for (const std::string_view word : split(option.text, ' ')) {
    if (line.size() + 1 + word.size() > kWidth) lines += std::exchange(line, std::string(kTextColumn - 1, ' ')) + "\n";
    line.append(" ").append(word);
  }
  return lines + line + "\n";
}

}  // namespace

std::string overview_help() {
  std::string text =
      "Wattune finds the GPU setting that does the same work on the least energy.\n\n"
      "Usage: wattune COMMAND [options]\n";
  std::string_view task;
  for (const CommandInfo& command : commands()) {
    if (std::exchange(task, command.task) != command.task) text += fmt::format("\n{}:\n", task);
    text += fmt::format("  {:<11}{}\n", command.name, command.summary);
  }
  return text + fmt::format("\n`wattune COMMAND --help` lists its options.\n\nExample:\n  {}\n", commands()[0].example);
}

std::string command_help(const CommandInfo& command, const std::vector<OptionHelp>& options) {
  std::string text =
      fmt::format("{}.\n\nUsage: {}\n\nExample:\n  {}\n", command.summary,
                  trim(fmt::format("wattune {} [options] {}", command.name, command.operands)), command.example);
  const std::vector<std::string_view> common = split(command.common_options, ' ');
  const bool has_common = *command.common_options != '\0';
  if (has_common) text += "\nCommon options:\n";
  for (const std::string_view name : common) {
    if (const auto found = std::ranges::find(options, name, &OptionHelp::name); found != options.end())
      text += option_lines(*found);
  }
  std::vector<std::pair<std::string, std::string>> sections;
  std::string others;
  for (const OptionHelp& option : options) {
    if (std::ranges::count(common, option.name) > 0) continue;
    if (!option.heading.empty() && (sections.empty() || sections.back().first != option.heading))
      sections.emplace_back(option.heading, "");
    (option.heading.empty() ? others : sections.back().second) += option_lines(option);
  }
  sections.emplace_back(has_common ? "Other options" : "Options",
                        others + option_lines({.usage = "-h,--help", .text = "Show this help"}));
  for (const auto& [heading, lines] : sections) text += fmt::format("\n{}:\n{}", heading, lines);
  return text;
}

}  // namespace wattune
