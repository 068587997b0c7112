#include "report/job_total.hpp"

#include "base/units.hpp"

namespace wattune {

void JobTotal::add(const WatchRecord& record, double share) {
  ++runs;
  time_s += share * record.time_s;
  energy_j += share * record.energy_j.value_or(0);
  const Estimate saved = record.saved_j.value_or(Estimate{}).times(share);
  saved_j += saved;
  if (record.tariff.price) money = money.value_or(0) + *record.tariff.price * saved.value / Tariff::kJoulesInKwh;
  if (record.tariff.carbon_g)
    carbon_g = carbon_g.value_or(0) + *record.tariff.carbon_g * saved.value / Tariff::kJoulesInKwh;
}

Json JobTotal::json_after(Json row) const {
  const double default_j = energy_j + saved_j.value;
  row.update({{"runs", runs},
              {"time_s", time_s},
              {"gpu_energy_j", energy_j},
              {"saved_energy_j", saved_j.value},
              {"saved_energy_j_interval", {{"low", saved_j.low}, {"high", saved_j.high}}},
              {"energy_saving", default_j > 0 ? Json(saved_j.value / default_j) : Json()},
              {"saved_money", money},
              {"saved_carbon_g", carbon_g}});
  return row;
}

std::vector<std::string> JobTotal::cells_of(const std::string& title, const Json& row) {
  return {title, row.at("runs").dump(), energy_text(row.at("gpu_energy_j").get<double>()),
          energy_text(row.at("saved_energy_j").get<double>()),
          percent_text(row.at("energy_saving").get<std::optional<double>>())};
}

}  // namespace wattune
