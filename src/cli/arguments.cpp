#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/names.hpp"
#include "base/secrets.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace wattune {

Arguments::Arguments(const CommandInfo& command, Words words) : command_(command), app_(std::make_unique<CLI::App>()) {
  words_ = words;
  words_.insert(words_.begin(), command.name);
  const auto dashes = std::find(words.begin(), words.end(), "--");
  before_dashes_.assign(words.begin(), dashes);
  if (dashes != words.end()) after_dashes_.assign(dashes + 1, words.end());
  // Operands are taken as extras, because CLI11 would read "[a,b]" in one as a list.
  app_->allow_extras();
  flag("--json", json_, "Print one JSON object, and nothing else, on standard output");
}

Arguments::~Arguments() = default;

void Arguments::flag(const std::string& names, bool& target, const std::string& help) {
  readers_[names.substr(names.find("--") + 2)] = [&target](const std::string& text) {
    target = Names<bool, 2>{"a truth value", {"false", "true"}}.parse(text);
  };
  app_->add_flag(names, target);
  help_.push_back({names.substr(names.find("--")), names, help, heading_});
}

void Arguments::option(const std::string& names, const std::string& value_name, const std::string& help, Reader read) {
  readers_[names.substr(names.find("--") + 2)] = read;
  const auto read_each = [name = names.substr(names.find("--")), read = std::move(read)](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) read(value);
    } catch (const Error& error) {
      throw Error(error.fault(), fmt::format("{}: {}", name, error.what()));
    }
    return true;
  };
  app_->add_option(names, read_each, help)->type_name(value_name);
  help_.push_back({names.substr(names.find("--")), names + " " + value_name, help, heading_});
}

void Arguments::repeatable(const std::string& names, const std::string& value_name, const std::string& help,
                           Reader read) {
  option(names, value_name, help, std::move(read));
  app_->get_options().back()->take_all();
}

void Arguments::text(const std::string& names, const std::string& value_name, std::string& target,
                     const std::string& help) {
  option(names, value_name, help, [&target](const std::string& text) {
    if (text.empty()) throw bad_input("the value is empty");
    target = text;
  });
}

void Arguments::duration(const std::string& names, std::optional<double>& target_s, const std::string& help) {
  option(names, "TIME", help, [&target_s](const std::string& text) {
    target_s = parse_duration_s(text);
    if (target_s == 0) throw bad_input("it must be above 0");
  });
}

std::uint64_t Arguments::parse_count(const std::string& text, std::uint64_t least) {
  std::uint64_t count = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || stop != text.data() + text.size() || count < least) {
    throw bad_input("'{}' is not a whole number of {} or more", excerpt(text), least);
  }
  return count;
}

Words Arguments::parse_options() {
  try {
    app_->parse(Words(before_dashes_.rbegin(), before_dashes_.rend()));
  } catch (const CLI::CallForHelp&) {
    print(command_help(command_, help_));
    throw HelpShown{};
  } catch (const CLI::Error& error) {
    throw bad_input("{}; see `wattune {} --help`", error.what(), command_.name);
  }
  Words operands = app_->remaining();
  for (const std::string& word : operands) {
    if (word.starts_with('-') && word != "-") {
      throw bad_input("there is no option {}; see `wattune {} --help`", excerpt(without_secrets(word)), command_.name);
    }
  }
  return operands;
}

void Arguments::parse() { parse_with_operands("", 0, 0); }

Words Arguments::parse_with_operands(const std::string& what, std::size_t least, std::size_t most) {
  Words operands = parse_options();
  operands.insert(operands.end(), after_dashes_.begin(), after_dashes_.end());
  if (operands.size() < least) throw bad_input("{} is missing, as in: {}", what, command_.example);
  if (operands.size() > most) {
    throw bad_input("'{}' was not expected; see `wattune {} --help`", excerpt(without_secrets(operands[most])),
                    command_.name);
  }
  return operands;
}

Words Arguments::parse_with_command(bool required) {
  if (!parse_options().empty() || (required && after_dashes_.empty())) {
    throw bad_input("put the command after --, as in: {}", command_.example);
  }
  return after_dashes_;
}

Words Arguments::names() const {
  Words all;
  for (const auto& [name, reader] : readers_) all.push_back(name);
  return all;
}

void Arguments::apply(const std::string& name, const std::string& value) {
  readers_.at(name)(value);
  applied_.push_back("--" + name);
}

bool Arguments::given(const std::string& name) const {
  return app_->count(name) > 0 || std::ranges::count(applied_, name) > 0;
}

void Arguments::refuse_section(const std::string& heading, const std::string& because) const {
  for (const OptionHelp& option : help_) {
    if (option.heading == heading && app_->count(option.name) > 0) throw bad_input("{} {}", option.name, because);
  }
}

}  // namespace wattune
