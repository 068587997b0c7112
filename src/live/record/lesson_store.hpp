// Keeps what a job has taught for its next run. Each job has one set of lessons, that of the last run to learn any.
#pragma once

#include "live/witness/lesson.hpp"
#include "store/store.hpp"

namespace wattune {

// Lessons that cannot be read are left out, since the job can do without them.
std::vector<Lesson> stored_lessons(const Store& store, const std::string& workload);
void store_lessons(Store& store, const std::string& workload, const std::vector<Lesson>& lessons);

}  // namespace wattune
