#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/help.hpp"
#include "os/spawn.hpp"

namespace CLI {
class App;
}

namespace wattune {

// Thrown once --help has been answered.
struct HelpShown {};

// One command's options. It keeps CLI11, which is slow to compile, in a single file.
class Arguments {
 public:
  using Reader = std::function<void(const std::string&)>;

  Arguments(const CommandInfo& command, Words words);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  // Options declared from now on are listed under this heading.
  void section(const std::string& heading) { heading_ = heading; }

  void flag(const std::string& names, bool& target, const std::string& help);
  void option(const std::string& names, const std::string& value_name, const std::string& help, Reader read);
  void repeatable(const std::string& names, const std::string& value_name, const std::string& help, Reader read);
  void text(const std::string& names, const std::string& value_name, std::string& target, const std::string& help);
  void duration(const std::string& names, std::optional<double>& target_s, const std::string& help);

  template <class Integer>
  void count(const std::string& names, Integer& target, std::uint64_t least, const std::string& help) {
    option(names, "N", help, [&target, least](const std::string& text) { target = parse_count(text, least); });
  }

  // Each of these reads the command line, so one is called last.
  void parse();
  Words parse_with_operands(const std::string& what, std::size_t least, std::size_t most = SIZE_MAX);
  // The words after "--".
  Words parse_with_command(bool required = true);

  // The options' long names, without dashes, and a way to give one a value from elsewhere.
  Words names() const;
  void apply(const std::string& name, const std::string& value);

  // The whole command line after the program's name.
  const Words& words() const { return words_; }

  bool given(const std::string& name) const;
  bool json() const { return json_; }

  // Refuses any option that was given from under this heading.
  void refuse_section(const std::string& heading, const std::string& because) const;

 private:
  static std::uint64_t parse_count(const std::string& text, std::uint64_t least);
  Words parse_options();

  const CommandInfo& command_;
  std::unique_ptr<CLI::App> app_;
  std::map<std::string, Reader> readers_;
  Words words_, applied_;
  Words before_dashes_;
  Words after_dashes_;
  std::vector<OptionHelp> help_;
  std::string heading_;
  bool json_ = false;
};

}  // namespace wattune
