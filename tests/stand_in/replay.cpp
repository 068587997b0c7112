// A libnvidia-ml.so.1 that plays back the file named by REPLAY_FILE, as `wattune doctor --record` wrote it. A call gets
// the answer that the same call with the same inputs last had at this point of the recording.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

namespace {

using nlohmann::json;
using Arguments = std::array<std::uintptr_t, 4>;

constexpr int kFunctionNotFound = 13;

// Numbers are inputs. The upper half of a register that carries a 32-bit argument is undefined.
std::string key_of(const std::string& name, const json& shape, const Arguments* arguments) {
  std::string key = name;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i].is_number())
      key += " " + std::to_string(static_cast<unsigned>(arguments ? arguments->at(i) : shape[i].get<std::uintptr_t>()));
  }
  return key;
}

class Recording {
 public:
  Recording() {
    std::ifstream file(std::getenv("REPLAY_FILE"));
    for (std::string line; std::getline(file, line);) {
      const json call = json::parse(line);
      if (!call.contains("call")) continue;
      shapes_.emplace(call["call"], call["args"]);
      answers_[key_of(call["call"], call["args"], nullptr)].calls.push_back(call);
    }
  }

  int answer(const std::string& name, const Arguments& arguments) {
    const std::lock_guard lock(mutex_);
    const auto found = shapes_.contains(name) ? answers_.find(key_of(name, shapes_[name], &arguments)) : answers_.end();
    if (found == answers_.end()) return kFunctionNotFound;
    const json& call = current(found->second);
    for (std::size_t i = 0; i < call["args"].size(); ++i) {
      const json& recorded = call["args"][i];
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      auto* output = reinterpret_cast<char*>(arguments.at(i));
      if (recorded.is_array()) {
        const auto words = recorded.get<std::vector<std::uint32_t>>();
        std::memcpy(output, words.data(), words.size() * sizeof(std::uint32_t));
      } else if (recorded.is_string() && name != "nvmlDeviceGetHandleByUUID") {
        const auto text = recorded.get<std::string>();
        std::memcpy(output, text.c_str(), text.size() + 1);
      }
    }
    return call["status"];
  }

 private:
  struct Answers {
    std::vector<json> calls;
    bool was_asked = false;
  };

  // A real driver is slower to start than this one, so the replay skips ahead to each kind of call's first time.
  const json& current(Answers& answers) {
    const double now_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    if (!std::exchange(answers.was_asked, true))
      skipped_s_ = std::max(skipped_s_, answers.calls.front()["t_s"].get<double>() - now_s);
    const auto later = std::partition_point(answers.calls.begin() + 1, answers.calls.end(),
                                            [&](const json& call) { return call["t_s"] <= now_s + skipped_s_; });
    return *(later - 1);
  }

  std::mutex mutex_;
  std::map<std::string, json> shapes_;
  std::map<std::string, Answers> answers_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double skipped_s_ = 0;
};

Recording& recording() {
  static Recording loaded;
  return loaded;
}

}  // namespace

#define REPLAYED(name)                                                                          \
  extern "C" int name(std::uintptr_t a, std::uintptr_t b, std::uintptr_t c, std::uintptr_t d) { \
    return recording().answer(#name, {a, b, c, d});                                             \
  }
#include "replayed_calls.inc"
