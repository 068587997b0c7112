function rowsOf(sweep) {
  const [, defaultTime, defaultEnergy] = sweep.rows[sweep.default] ?? [];
  const rows = sweep.rows.map(([values, time, energy, power, predictedTime, predictedPower]) => ({
    values,
    time,
    energy,
    power,
    predictedTime,
    predictedPower,
    saving: known(energy) && defaultEnergy ? 1 - energy / defaultEnergy : null,
    slowdown: defaultTime ? time / defaultTime - 1 : null,
  }));
  for (const [at, runs, timeError, energyError] of sweep.spreads) Object.assign(rows[at], {runs, timeError, energyError});
  for (const [at, reason] of sweep.passed_over) rows[at].reason = reason;
  return rows;
}

const rowSetting = (sweep, row) => sweep.names.map((name, at) => `${name}=${row.values[at] ?? UNKNOWN}`);
const rowLines = (sweep, row) => [...rowSetting(sweep, row),
  `Time ${exactly(SECONDS, row.time)}`,
  known(row.energy) && `Energy ${exactly(JOULES, row.energy)}`,
  known(row.saving) && `Saving ${percent(row.saving, 2)}, slowdown ${percent(row.slowdown, 2)}`,
  row.runs && `Mean of ${row.runs} runs`,
  row.reason,
];

const KNOB_UNITS = new Map([["core_mhz", " MHz"], ["mem_mhz", " MHz memory"], ["power_limit_w", " W"]]);
const pointLabel = (sweep, row) => shortened(sweep.names.map((name, at) =>
  (KNOB_UNITS.has(name) ? `${row.values[at] ?? UNKNOWN}${KNOB_UNITS.get(name)}` : `${name}=${row.values[at] ?? UNKNOWN}`)).join(", "), 44);

function varyingText(sweep, setting) {
  const varying = Object.entries(setting).filter(([name]) => sweep.names.includes(name));
  return settingText(varying.length > 0 ? Object.fromEntries(varying) : setting);
}

function answerSection(sweep, rows) {
  const {answer} = sweep;
  const pick = rows[sweep.pick];
  return section("answer", "", paragraph(subjectOf(sweep.workload, sweep.device), originBadge(sweep.origin)),
    element("h1", {}, answer.is_default ? "Keep the default setting" : `Run at ${varyingText(sweep, answer.setting)}`),
    figures([percent(answer.saving), `energy saving${plusMinus(answer.saving_error, percent)}`],
      [percent(answer.slowdown), `slowdown${plusMinus(answer.slowdown_error, percent)}`],
      pick && [seconds(pick.time), "time per run"], pick && [joules(pick.energy), "energy per run"]),
    answer.command && element("pre", {}, answer.command),
    paragraph(`${answer.basis} The goal is ${answer.goal}. `,
      answer.default ? `The default is ${varyingText(sweep, answer.default)}.` :
                       "There is no default to compare with; --default names one.",
      sweep.failed_runs > 0 && ` Left out: ${counted(sweep.failed_runs, "failed run")}.`));
}

// A few very slow settings would squeeze the good ones into a corner.
function rangeFor(values) {
  const least = smallest(values);
  return least > 0 && largest(values) > 30 * least ? {type: "logarithmic", min: 0.9 * least} : {grace: "4%"};
}

function settingsChart(sweep, rows) {
  const metered = sweep.front.length > 0;
  // Without energy, the settings are lined up by time.
  const shown = metered ? rows.filter((row) => known(row.energy)) : sortedBy(rows, (row) => row.time, 1);
  const points = new Map(shown.map((row, at) => [row, {
    x: row.time,
    y: metered ? row.energy : at + 1,
    error: row.energyError,
    sideError: row.timeError,
    label: () => pointLabel(sweep, row),
    describe: () => rowLines(sweep, row),
  }]));
  const at = (positions) => positions.map((position) => points.get(rows[position])).filter(Boolean);
  const all = [...points.values()], heights = all.map((point) => point.y);
  const limit = known(sweep.goal.max_slowdown) &&
    (rows[sweep.default]?.time ?? smallest(rows.map((row) => row.time))) * (1 + sweep.goal.max_slowdown);
  const crowded = all.length > 500;
  const widths = all.map((point) => point.x);
  return chart("Each setting's time and energy",
    [
      {
        label: "Chosen",
        data: at([sweep.pick]),
        ...painted("orange"),
        pointStyle: "rectRot",
        pointRadius: 9,
        pointHoverRadius: 11
      },
      {
        label: "Default",
        data: at([sweep.default]),
        ...painted("text"),
        pointStyle: "rect",
        pointRadius: 8,
        pointHoverRadius: 10
      },
      {
        label: "Tried",
        data: at(sweep.tried),
        borderColor: colour("text"),
        backgroundColor: "transparent",
        pointRadius: 7
      },
      {label: "Best trade-offs", data: at(sweep.front), ...painted("blue"), showLine: true, borderWidth: 2, pointRadius: 3.5},
      limit && dashedLine(`${percent(sweep.goal.max_slowdown)} limit`, [smallest(heights),
        largest(heights)].map((y) => ({x: limit, y}))),
      {label: "Settings", data: all, ...painted("faint"), pointBorderWidth: 0, pointRadius: crowded ? 1.5 : 3.5},
    ],
    unitAxis("Time", unitFor(SECONDS, widths), rangeFor(widths)),
    metered ? unitAxis("Energy", unitFor(JOULES, heights), rangeFor(heights)) :
              axis("Rank (1 is the fastest)", {ticks: {precision: 0}}),
    {plugins: [pointLabels]});
}

function passedOverList(sweep, rows) {
  const MOST_SHOWN = 4;
  // Those closest in time to the chosen setting are the ones that a reader wonders about.
  const better = sortedBy(rows.filter((row) => row.reason), (row) => row.time, 1);
  return better.length > 0 && titled("Why not a setting that looks better?",
    element("ul", {}, better.slice(0, MOST_SHOWN).map((row) => element("li", {}, `${pointLabel(sweep, row)}: ${row.reason}`))),
    better.length > MOST_SHOWN && paragraph("The table gives the reasons for the others."));
}

function settingsSection(sweep, rows) {
  const front = new Set(sweep.front.map((position) => rows[position]));
  const noteOn = (row) => (row === rows[sweep.pick] ? "chosen" :
      row === rows[sweep.default]                   ? "default" :
      front.has(row)                                ? "best trade-off" :
                                                      null);
  const fields = [
    ...sweep.names.map((name, at) => numberColumn(titleOf(name), (row) => row.values[at])),
    numberColumn("Time", (row) => row.time, seconds),
    numberColumn("Energy", (row) => row.energy, joules),
    numberColumn("GPU power", (row) => row.power, watts),
    numberColumn("Saving", (row) => row.saving, (value) => percent(value)),
    numberColumn("Slowdown", (row) => row.slowdown, (value) => percent(value)),
    textColumn("Note", (row) => row.reason ?? noteOn(row)),
  ];
  return section("settings", front.size > 0 ? "Energy against time" : "Time of each setting",
    front.size > 0 && paragraph("The line joins the best trade-offs between time and energy (the Pareto front).",
      sweep.spreads.length > 0 && " The bars are 95% confidence intervals, for settings that ran at least three times."),
    settingsChart(sweep, rows), passedOverList(sweep, rows),
    foldedTable(`Table of ${counted(rows.length, "setting")}`, fields,
      sortedBy(rows, (row) => (front.size > 0 ? row.energy : row.time), 1)));
}

function predictionSection(sweep, rows) {
  const judged = rows.filter((row, at) => at !== sweep.default && known(row.predictedTime) && row.power);
  if (judged.length === 0) return null;
  const panel = (title, units, measured, predicted) => {
    const values = judged.flatMap((row) => [row[measured], row[predicted]]), unit = unitFor(units, values);
    const data = judged.map((row) => ({
      x: row[measured],
      y: row[predicted],
      describe: () => [...rowSetting(sweep, row), `Measured ${exactly(units, row[measured])}`,
        `Predicted ${exactly(units, row[predicted])}`],
    }));
    return titled(`${title}: mean error ${percent(average(data.map(({x, y}) => Math.abs(y / x - 1))))}`,
      chart(`Predicted against measured ${measured}`,
        [
          {label: "Settings", data, ...painted("blue")},
          dashedLine("Exact", [smallest(values), largest(values)].map((x) => ({x, y: x})))
        ],
        unitAxis("Measured", unit), unitAxis("Predicted", unit), {height: 320}));
  };
  return section("predictions", "Predicted against measured",
    paragraph("Each prediction starts from this workload's run at the default setting. The model was fitted on the device's other workloads."),
    columns(panel("Time", SECONDS, "time", "predictedTime"), panel("Power", WATTS, "power", "predictedPower")));
}

function sweepSections(sweep) {
  const rows = rowsOf(sweep);
  return [
    answerSection(sweep, rows), rows.length > 0 && settingsSection(sweep, rows), heatMapSection(sweep, rows),
    predictionSection(sweep, rows)
  ];
}
