#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "os/channel.hpp"

namespace wattune {

// A running guardian. Dropping it makes the guardian restore what it holds, and end the job that it watches.
class GuardianClient {
 public:
  enum class Launch { direct, sudo, sudo_without_prompt };

  static GuardianClient start(Launch how);

  // For `sudo wattune`: starts the guardian that the next `start` returns, before root is given up.
  static void start_ahead();
  static bool is_started_ahead();

  // Throws the guardian's error where it reports one.
  nlohmann::ordered_json request(const nlohmann::ordered_json& message) const;

  bool alive() const;
  bool is_root() const { return channel_.peer().user == 0; }

 private:
  explicit GuardianClient(Channel channel) : channel_(std::move(channel)) {}

  Channel channel_;
};

}  // namespace wattune
