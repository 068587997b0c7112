#include "kernel/kernel_data.hpp"

#include <unistd.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <random>

#include "space/expression.hpp"

namespace wattune {
namespace {

template <class Visit>
auto with_element_type(ElementType type, Visit visit) {
  switch (type) {
    case ElementType::float32: return visit(float{});
    case ElementType::float64: return visit(double{});
    case ElementType::int8: return visit(std::int8_t{});
    case ElementType::uint8: return visit(std::uint8_t{});
    case ElementType::int16: return visit(std::int16_t{});
    case ElementType::uint16: return visit(std::uint16_t{});
    case ElementType::int32: return visit(std::int32_t{});
    case ElementType::uint32: return visit(std::uint32_t{});
    case ElementType::int64: return visit(std::int64_t{});
    default: return visit(std::uint64_t{});
  }
}

template <class T>
T element_at(std::string_view bytes, std::size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
std::string filled_bytes(const KernelArgument& argument, std::size_t count, double low, double high, std::size_t seed) {
  constexpr auto kLowest = static_cast<double>(std::numeric_limits<T>::lowest()),
                 kHighest = static_cast<double>(std::numeric_limits<T>::max());
  if (low < kLowest || high > std::min(kHighest, std::is_integral_v<T> ? 0x1p62 : kHighest) ||
      (std::is_integral_v<T> && std::trunc(low) != low)) {
    throw bad_input("{}: {} does not fit its type", argument.name, low < kLowest ? low : high);
  }
  std::string bytes(count * sizeof(T), '\0');
  std::mt19937 generator(seed);
  const double range = high - low + (std::is_integral_v<T> ? 1 : 0);
  for (std::size_t i = 0; i < count; ++i) {
    const double step = range * 0x1p-32 * static_cast<double>(generator());
    const auto value = static_cast<T>(low + (std::is_integral_v<T> ? std::floor(step) : step));
    std::memcpy(bytes.data() + i * sizeof(T), &value, sizeof(T));
  }
  return bytes;
}

}  // namespace

std::string read_array_file(const std::string& path, std::size_t bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string content(bytes, '\0');
  if (!file.read(content.data(), std::ssize(content)) || file.peek() != EOF)
    throw bad_input("{} must hold exactly {} bytes", path, bytes);
  return content;
}

std::string argument_bytes(const KernelArgument& argument, std::size_t position, const Setting& values) {
  return with_element_type(argument.type, [&]<class T>(T) {
    if (argument.size.empty()) {
      const double value = Expression(argument.value).number(values);
      return filled_bytes<T>(argument, 1, value, value, 0);
    }
    const double count = Expression(argument.size).number(values);
    const double memory_bytes =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    if (count < 1 || std::trunc(count) != count || count * sizeof(T) > memory_bytes / 4) {
      throw bad_input("{}: its size must be a whole number that fits in a quarter of the memory, not {}", argument.name,
                      count);
    }
    const auto elements = static_cast<std::size_t>(count);
    return argument.file.empty() ? filled_bytes<T>(argument, elements, argument.low, argument.high, position)
                                 : read_array_file(argument.file, elements * sizeof(T));
  });
}

std::optional<std::string> first_difference(const KernelArgument& argument, std::string_view got,
                                            std::string_view expected, double tolerance) {
  return with_element_type(argument.type, [&]<class T>(T) -> std::optional<std::string> {
    const std::size_t count = expected.size() / sizeof(T);
    double typical = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double size = std::abs(static_cast<double>(element_at<T>(expected, i)));
      if (std::isfinite(size)) typical += size / static_cast<double>(count);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const T ours = element_at<T>(got, i), theirs = element_at<T>(expected, i);
      if (ours == theirs) continue;
      if constexpr (std::is_floating_point_v<T>) {
        if (std::isnan(ours) && std::isnan(theirs)) continue;
        if (std::isfinite(theirs) && std::abs(ours - theirs) <= tolerance * (std::abs(theirs) + typical)) continue;
      }
      return fmt::format("{}[{}] is {}, but the reference has {}", argument.name, i, +ours, +theirs);
    }
    return std::nullopt;
  });
}

}  // namespace wattune
