#pragma once

#include <functional>
#include <string>

#include "cli/arguments.hpp"
#include "report/page.hpp"

namespace wattune {

// --report FILE.
class ReportOption {
 public:
  void declare(Arguments& arguments);
  void check(Words inputs) const;

  // A failure here must not cost the command's result, so it is only a warning and an exit status.
  void write(const std::function<Json()>& page);
  int status() const { return status_; }

 private:
  std::string path_;
  int status_ = 0;
};

}  // namespace wattune
