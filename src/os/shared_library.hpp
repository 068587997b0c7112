#pragma once

#include <atomic>
#include <string>
#include <vector>

namespace wattune {

// An optional library, found through the ordinary search path and never unloaded.
class SharedLibrary {
 public:
  // Takes the first name that loads.
  explicit SharedLibrary(const std::vector<std::string>& names);

  explicit operator bool() const { return handle_ != nullptr; }
  const std::string& error() const { return error_; }
  void* symbol(const char* name) const;
  // The folder from which it was loaded.
  std::string folder() const;

 private:
  void* handle_ = nullptr;
  std::string error_;
};

// A C function that returns a status. It gives `kMissing` where the library, or this version of it, is absent.
template <const SharedLibrary& (*kLibrary)(), int kMissing, class... Args>
class LibraryFunction {
 public:
  constexpr explicit LibraryFunction(const char* name) : name_(name) {}

  const char* name() const { return name_; }

  int operator()(Args... args) const {
    if (address_ == nullptr) address_ = kLibrary().symbol(name_);
    return address_ == nullptr ? kMissing : reinterpret_cast<int (*)(Args...)>(address_.load())(args...);
  }

 private:
  const char* name_;
  mutable std::atomic<void*> address_{nullptr};
};

}  // namespace wattune
