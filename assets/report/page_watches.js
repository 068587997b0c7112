const LONG_SECONDS = [["h", 3600], ["min", 60], ["s", 1]];
const rangeText = (range, format) => (range && range.low !== range.high ? ` (${format(range.low)} to ${format(range.high)})` : "");
const KWH = 3.6e6;

// A share that is known only roughly is shown as its interval.
function shareFigure(share, range, what) {
  const isWide = range && range.high - range.low > Math.max(0.01, Math.abs(share));
  return isWide ? [`${percent(range.low)} to ${percent(range.high)}`, `${what} (about ${percent(share)})`] :
    [percent(share), what + rangeText(range, percent)];
}

function rateFigure(run, rate, saved, unit, what) {
  const text = (value) => digits(value, 4) + unit;
  return known(rate) && known(run.gpu_energy_j) &&
    [text(rate * run.gpu_energy_j / KWH), known(saved) ? `${what}, with ${text(saved)} saved` : what];
}

function timelineChart(run, name, title, format, valueAxis) {
  const data = run.timeline.map((point) => ({
    x: point.t_s,
    y: point[name],
    describe: () => [`${format(point[name])} after ${amount(LONG_SECONDS, point.t_s)}`],
  }));
  const unit = unitFor(LONG_SECONDS, [run.time_s / 5]);
  const timeAxis = axis(`Time from the start (${unit.name})`, {min: 0, max: run.time_s / unit.size});
  return data.some((point) => known(point.y)) &&
    chart(title,
      [{data: data.map((point) => ({...point, x: point.x / unit.size})), showLine: true, pointRadius: 0, borderWidth: 2, ...painted("blue")}],
      timeAxis, valueAxis, {height: 200, interaction: {mode: "nearest", intersect: false, axis: "x"}});
}

function watchView(run) {
  const evidence = {
    printed: "its printed progress",
    activity: "the GPU's activity",
    metrics: "the server's metrics",
    none: "the clock alone",
  }[run.progress];
  return [
    paragraph(`${subjectOf(run.workload, run.device)}. `,
      run.why_untuned ? `It was not tuned to the end: ${run.why_untuned.split("\n")[0]}` : `Its speed was judged by ${evidence}.`,
      originBadge(run.origin)),
    figures(shareFigure(run.energy_saving, run.energy_saving_interval, "of the energy saved"),
      shareFigure(run.slowdown, run.slowdown_interval, run.slowdown_of ? `more mean ${run.slowdown_of} latency` : "slower"), [joules(run.gpu_energy_j), "used"],
      [amount(LONG_SECONDS, run.time_s), "in all"],
      known(run.energy_per_token_j) && [joules(run.energy_per_token_j), "for each output token"],
      known(run.energy_per_request_j) && [joules(run.energy_per_request_j), "for each request"],
      run.idle_saved_energy_j > 0.001 * run.gpu_energy_j && [joules(run.idle_saved_energy_j), "saved while idle"],
      known(run.power_budget_w) && [watts(run.power_share_w), `of a budget of ${watts(run.power_budget_w)}, on average`],
      known(run.budget_slowdown) && shareFigure(run.budget_slowdown, run.budget_slowdown_interval, "slower through the budget"),
      rateFigure(run, run.price_per_kwh, run.saved_money, "", "cost"),
      rateFigure(run, run.carbon_g_per_kwh, run.saved_carbon_g, " g", "of CO2"),
      run.estimated_saving && [`${percent(run.estimated_saving.low, 0)} to ${percent(run.estimated_saving.high, 0)}`, "could be saved, as an estimate"]),
    ...run.latencies.map(({target, met}) => paragraph(`${target}: ${known(met) ? (met ? "met" : "missed") : "not proven"}`)),
    timelineChart(run, "core_mhz", "Core clock over time", (mhz) => `${mhz} MHz`, axis("Core clock (MHz)")),
    timelineChart(run, "power_w", "Power over time", watts, axis("Power (W)", {beginAtZero: true})),
    timelineChart(run, "speed", "Speed over time", percent, unitAxis("Speed", PERCENT)),
  ];
}

function totalsTable(title, firstColumn, rows) {
  const optional = (name, heading) =>
    rows.some((row) => known(row[name])) && numberColumn(heading, (row) => row[name], (value) => (known(value) ? digits(value, 4) : UNKNOWN));
  return titled(title,
    table(
      [
        firstColumn,
        numberColumn("Runs", (row) => row.runs),
        numberColumn("Energy used", (row) => row.gpu_energy_j, joules),
        numberColumn("Energy saved", (row) => row.saved_energy_j, (value, row) => joules(value) + rangeText(row.saved_energy_j_interval, joules)),
        percentColumn("Saving", (row) => row.energy_saving),
        optional("saved_money", "Money saved"),
        optional("saved_carbon_g", "CO2 saved (g)"),
      ].filter(Boolean),
      rows));
}

function ownerTables(owners) {
  const kinds = [["users", "User"], ["slurm_jobs", "Slurm job"], ["namespaces", "Namespace"], ["machines", "Machine"]];
  return kinds.filter(([name]) => owners[name].length > (name === "machines" ? 1 : 0))
    .map(([name, title]) => totalsTable(`By ${name === "slurm_jobs" ? title : title.toLowerCase()}`, textColumn(title, (row) => row.name), owners[name]));
}

function watchesSection(runs, calendar, owners) {
  const whose = (run) => [run.user, run.slurm_job && `Slurm job ${run.slurm_job}`, run.pod && `${run.namespace ?? ""}/${run.pod}`];
  const nameOf = (run) =>
    [subjectOf(run.workload, run.device), ...whose(run), run.started_at.slice(0, 16).replace("T", " ")].filter(Boolean).join(" · ");
  const from = textColumn("From", (row) => row.from);
  return section("auto", "Jobs tuned while they ran", chooser(runs, "Job", nameOf, watchView),
    calendar?.weeks.length > 0 && [totalsTable("Saved each week", from, calendar.weeks), totalsTable("Saved each month", from, calendar.months)],
    owners && ownerTables(owners));
}
