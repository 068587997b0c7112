// From dark blue to yellow, rising steadily in lightness, so that it reads without colour.
const HEAT_STOPS = [[20, 42, 90], [30, 105, 150], [70, 165, 150], [245, 228, 90]];

function heatColour(share) {
  const place = share * (HEAT_STOPS.length - 1), low = Math.min(Math.floor(place), HEAT_STOPS.length - 2);
  return `rgb(${
    HEAT_STOPS[low].map((from, at) => Math.round(from + (HEAT_STOPS[low + 1][at] - from) * (place - low)))})`;
}

function heatCells(cells, pick) {
  const paint = ({ctx, scales: {x, y}}) => {
    const width = x.width / (x.max - x.min), height = y.height / (y.max - y.min),
          gap = Math.min(width, height) > 8 ? 1 : -0.5;
    const boxOf =
      (cell) => [x.getPixelForValue(cell.x - 0.5), y.getPixelForValue(cell.y + 0.5), width - gap, height - gap];
    ctx.save();
    Object.assign(ctx, {textAlign: "center", textBaseline: "middle", font: "12px system-ui, sans-serif"});
    for (const cell of cells) {
      ctx.fillStyle = heatColour(cell.share);
      ctx.fillRect(...boxOf(cell));
      ctx.fillStyle = cell.share > 0.55 ? "#111" : "#fff";
      if (width > 52 && height > 16) ctx.fillText(cell.text(), x.getPixelForValue(cell.x), y.getPixelForValue(cell.y));
    }
    Object.assign(ctx, {strokeStyle: colour("orange"), lineWidth: 3});
    if (pick) ctx.strokeRect(...boxOf(pick));
    ctx.restore();
  };
  return {id: "heatCells", beforeDatasetsDraw: paint};
}

function heatMapSection(sweep, rows) {
  const [core, memory] = ["core_mhz", "mem_mhz"].map((name) => sweep.names.indexOf(name));
  const pick = rows[sweep.pick];
  if (core < 0 || memory < 0 || !pick) return null;
  const inPlane = (row) =>
    row.values.every((value, at) => (at === core || at === memory ? known(value) : value === pick.values[at]));
  const shown = rows.filter((row) => known(row.energy) && inPlane(row));
  if (shown.length < 2) return null;
  const energies = shown.map((row) => row.energy), least = smallest(energies), most = largest(energies);
  const [cores, memories] =
    [core, memory].map((at) => distinct(shown.map((row) => row.values[at])).sort((a, b) => a - b));
  const cells = shown.map((row) => ({
    x: cores.indexOf(row.values[core]),
    y: memories.indexOf(row.values[memory]),
    share: (most - row.energy) / (most - least || 1),
    text: () => (known(row.saving) ? percent(row.saving) : joules(row.energy)),
    describe: () => rowLines(sweep, row),
  }));
  const clockAxis = (name, clocks) => axis(titleOf(name), {
    min: -0.5,
    max: clocks.length - 0.5,
    grid: {display: false, drawBorder: false},
    afterBuildTicks: (scale) => {
      scale.ticks = clocks.map((clock, value) => ({value}));
    },
    ticks: {maxRotation: 0, autoSkipPadding: 12, callback: (at) => clocks[at]},
  });
  const scale = element("span");
  scale.style.background = `linear-gradient(to left, ${HEAT_STOPS.map((stop) => `rgb(${stop})`)})`;
  return section("clocks", "Energy by core and memory clock",
    paragraph("Lighter cells use less energy, and the pick is outlined.",
      known(pick.saving) && " Percentages are savings.", sweep.names.length > 2 && " All else is as in the pick."),
    chart("Energy by core and memory clock", [{data: cells, pointRadius: 0, pointHoverRadius: 0}],
      clockAxis("core_mhz", cores), clockAxis("mem_mhz", memories),
      {height: Math.min(420, 70 + 44 * memories.length), plugins: [heatCells(cells, cells[shown.indexOf(pick)])]}),
    element("div", {className: "scale"}, joules(least), scale, joules(most)));
}
