const MOST_LINES = 12;

const meanOf = (result, name) => (result.status === "ok" ? result[name]?.mean : null);
const resultName = (result) => [result.command, settingText(result.setting)].filter(Boolean).join(" · ");
const ratioFigure = (title, name, unit, format) =>
  ({title, format, unit: () => unit, valueOf: (result) => result[name], errorOf: (result) => result[`${name}_error`]});
const meanFigure = (title, name, units) => ({
  title,
  format: (value, count) => amount(units, value, count),
  unit: (values) => unitFor(units, values),
  valueOf: (result) => meanOf(result, name),
  errorOf: (result) => known(meanOf(result, name)) && result[name].error,
});
const TIMING_FIGURES = [
  meanFigure("Time", "time_s", SECONDS),
  ratioFigure("Speed-up over the first command", "speedup", {name: "×", size: 1},
    (value, count = 3) => (known(value) ? `${digits(value, count)}×` : UNKNOWN)),
  ratioFigure("Scaling efficiency", "efficiency", PERCENT, (value) => percent(value)),
  meanFigure("GPU energy", "gpu_energy_j", JOULES),
  meanFigure("CPU energy", "cpu_energy_j", JOULES),
];

// One line for each command and combination of the other parameters, or bars where no parameter is a number.
function timingChart(results, figure, across) {
  const {valueOf, errorOf, format, title} = figure;
  const shown = results.filter((result) => known(valueOf(result)));
  const describe =
    (result) => [format(valueOf(result), 9) + plusMinus(errorOf(result), format), counted(result.runs, "run")];
  const valueAxis = unitAxis(title.split(" over")[0], figure.unit(shown.map(valueOf)), {
    beginAtZero: true,
    suggestedMax: largest(shown.map((result) => valueOf(result) + (errorOf(result) || 0))),
  });
  if (!across) return titled(title, barChart(title, shown, resultName, [{valueOf, errorOf, describe}], valueAxis));
  const lines = new Map();
  for (const result of sortedBy(shown, (one) => one.setting[across], 1)) {
    const {[across]: x, ...setting} = result.setting, name = resultName({...result, setting});
    if (!lines.has(name)) lines.set(name, []);
    lines.get(name).push(
      {x, y: valueOf(result), error: errorOf(result), describe: () => [resultName(result), ...describe(result)]});
  }
  const datasets =
    [...lines]
      .slice(0, MOST_LINES)
      .map(
        ([name, data], index) =>
          ({label: shortened(name, 48), data, ...seriesStyle(index), showLine: true, borderWidth: 2, pointRadius: 4}));
  return titled(title,
    chart(title, datasets, axis(titleOf(across), {grace: "2%"}), valueAxis, {height: 300 + 16 * datasets.length}),
    lines.size > MOST_LINES && paragraph(`The first ${MOST_LINES} of ${lines.size} lines; the table has the others.`));
}

function timingsOf({results, device, origin, scaling}) {
  const commands = distinct(results.map((result) => result.command));
  const shown = TIMING_FIGURES.filter(
    (figure, at) => (at !== 1 || commands.length > 1) && results.some((result) => known(figure.valueOf(result))));
  const isRange = (name) => {
    const values = distinct(results.map((result) => result.setting[name]));
    return values.length > 1 && values.every(Number.isFinite);
  };
  const ranges = distinct([scaling, ...Object.keys(results[0].setting)]).filter((name) => name && isRange(name));
  const top = commands.length > 1 && sortedBy(results, (result) => result.speedup, -1)[0];
  const failed = results.filter((result) => result.status !== "ok").length;
  return [
    paragraph(`${subjectOf("Means", device)}, with 95% intervals.`,
      failed > 0 && ` Left out: ${counted(failed, "failed result")}.`, originBadge(origin)),
    top.speedup > 1 && figures([times(top.speedup), `the greatest speed-up: ${resultName(top)}`]),
    chooser(ranges.length > 0 ? ranges : [""], "Horizontal axis", (name) => `Against ${name}`,
      (across) => columns(shown.map((figure) => timingChart(results, figure, across)))),
    table(
      [
        textColumn("Command", (result) => result.command),
        textColumn("Setting", (result) => settingText(result.setting)),
        ...shown.map(({title, valueOf, errorOf, format}) => numberColumn(title.split(" over")[0], valueOf,
                       (value, result) => format(value) + plusMinus(errorOf(result), format))),
        numberColumn("Runs", (result) => result.runs),
        textColumn("Status", (result) => [result.status, ...result.flags].join(", ")),
      ],
      results),
  ];
}

function timingsSection(groups) {
  const nameOf = ({results, device, taken_at: date}) => (
    date ? `${date.slice(0, 16).replace("T", " ")} · ${results[0].command}` : subjectOf("Single measurements", device));
  return section("timings", "Timings", chooser(groups, "Benchmark", nameOf, timingsOf));
}
