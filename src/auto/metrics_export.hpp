// The page that `auto --listen` serves to Prometheus.
#pragma once

#include "auto/watcher.hpp"

namespace wattune {

inline constexpr const char* kPrometheusContentType = "text/plain; version=0.0.4; charset=utf-8";

std::string prometheus_page(const Watcher& watcher);

}  // namespace wattune
