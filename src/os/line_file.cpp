#include "os/line_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"

namespace wattune {

LineFile::LineFile(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0666)) {
  if (!file_) throw bad_input("cannot write {}: {}", path_, last_error());
}

void LineFile::add(const std::string& line) {
  const std::string bytes = line + '\n';
  if (!file_ || write(file_.get(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size())) return;
  warn("{} ends here, since no more can be written to it: {}", path_, last_error());
  file_ = Descriptor();
}

}  // namespace wattune
