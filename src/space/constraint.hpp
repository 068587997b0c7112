#pragma once

#include <span>

#include "space/expression/evaluator.hpp"
#include "space/parameter.hpp"

namespace wattune {

// An expression over parameters, judged by the indices of their values. It remembers its rulings where they are few.
class Constraint {
 public:
  enum class Ruling : std::uint8_t { unknown, allows, forbids, fails };

  // `values` has each parameter's values, and must outlive this.
  Constraint(const std::string& text, const std::vector<Parameter>& parameters,
             const std::vector<std::vector<python::Object>>& values, std::size_t most_rulings);

  // The positions of the parameters that it reads.
  const std::vector<std::size_t>& reads() const { return reads_; }

  // Adds its work to `steps`. A division by zero forbids; any other error fails.
  Ruling judge(std::span<const std::uint32_t> indices, std::uint64_t& steps) {
    steps += reads_.size() + 1;
    if (rulings_.empty()) return evaluate(indices, steps);
    std::size_t place = 0;
    for (std::size_t i = 0; i < reads_.size(); ++i) place += indices[reads_[i]] * strides_[i];
    if (rulings_[place] == Ruling::unknown) rulings_[place] = evaluate(indices, steps);
    return rulings_[place];
  }

  // The reason why the expression cannot be evaluated for those values.
  Error failure(std::span<const std::uint32_t> indices, const std::vector<Parameter>& parameters);

 private:
  Ruling evaluate(std::span<const std::uint32_t> indices, std::uint64_t& steps);

  python::Tree tree_;
  python::Evaluator evaluator_;
  const std::vector<std::vector<python::Object>>& values_;
  std::vector<std::size_t> reads_, strides_;
  std::vector<Ruling> rulings_;
  std::string last_cause_;
};

}  // namespace wattune
