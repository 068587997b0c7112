const MOST_BARS = 40;
const SERIES_COLOURS = ["blue", "orange", "green", "pink", "yellow", "sky"];
const SERIES_SHAPES = ["circle", "rect", "triangle", "rectRot", "star"];

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const painted = (name) => ({borderColor: colour(name), backgroundColor: colour(name)});
const seriesStyle = (index) => ({
  ...painted(SERIES_COLOURS[index % SERIES_COLOURS.length]),
  pointStyle: SERIES_SHAPES[index % SERIES_SHAPES.length],
});
const dashedLine = (label, data) => ({
  label,
  data,
  ...painted("muted"),
  showLine: true,
  borderDash: [6, 5],
  borderWidth: 1.5,
  pointRadius: 0,
  pointStyle: "line"
});

const axis = (text, options) => ({type: "linear", title: {display: true, text}, ...options});
const unitAxis = (title, unit, options) => axis(`${title} (${unit.name})`,
  {ticks: {maxTicksLimit: 9, callback: (value) => digits(value / unit.size, 6)}, ...options});
const PERCENT = {
  name: "%",
  size: 0.01
};

// Draws the `error` of each point or bar along the value axis, and a point's `sideError` along the other.
const errorBars = {
  id: "errorBars",
  afterDatasetsDraw(drawn) {
    const {ctx, data, scales, options} = drawn;
    const across = options.indexAxis === "y";
    ctx.strokeStyle = colour("text");
    ctx.lineWidth = 1;
    ctx.beginPath();
    const segment = (value, place, toValue, toPlace) => {
      ctx.moveTo(...(across ? [value, place] : [place, value]));
      ctx.lineTo(...(across ? [toValue, toPlace] : [toPlace, toValue]));
    };
    data.datasets.forEach((dataset, index) => dataset.data.forEach((point, at) => {
      if (!drawn.isDatasetVisible(index)) return;
      if (point.sideError) {
        const {y} = drawn.getDatasetMeta(index).data[at];
        const within = (value) => Math.min(scales.x.max, Math.max(scales.x.min, value));
        ctx.moveTo(scales.x.getPixelForValue(within(point.x - point.sideError)), y);
        ctx.lineTo(scales.x.getPixelForValue(within(point.x + point.sideError)), y);
      }
      if (!point.error) return;
      const [along, other] = across ? ["x", "y"] : ["y", "x"];
      const place = drawn.getDatasetMeta(index).data[at][other];
      const ends = [-1, 1].map(
        (sign) => scales[along].getPixelForValue(Math.min(scales[along].max, Math.max(scales[along].min, point[along] + sign * point.error))));
      segment(ends[0], place, ends[1], place);
      for (const end of ends) segment(end, place - 4, end, place + 4);
    }));
    ctx.stroke();
  },
};

// Writes each point's `label` beside it. Earlier datasets come first, and a label that would cover another is left out.
const pointLabels = {
  id: "pointLabels",
  afterDatasetsDraw(drawn) {
    const MOST_LABELS = 30, MOST_TRIES = 300, HEIGHT = 14, GAP = 11;
    const {ctx, data, chartArea} = drawn;
    const placed = [], tried = new Set();
    Object.assign(ctx, {font: "11px system-ui, sans-serif", fillStyle: colour("text"), textAlign: "left", textBaseline: "top"});
    data.datasets.forEach((dataset, index) => dataset.data.forEach((point, at) => {
      if (!point.label || tried.has(point) || placed.length >= MOST_LABELS || tried.size >= MOST_TRIES) return;
      if (!drawn.isDatasetVisible(index)) return;
      tried.add(point);
      const {x, y} = drawn.getDatasetMeta(index).data[at], text = point.label(), width = ctx.measureText(text).width;
      const left = x + GAP + width > chartArea.right ? x - GAP - width : x + GAP;
      const isFree = (top) => top >= chartArea.top && !placed.some((other) =>
        left < other.left + other.width + 6 && other.left < left + width + 6 && Math.abs(top - other.top) < HEIGHT);
      const top = [y - HEIGHT - 2, y + 6].find(isFree);
      if (top === undefined) return;
      placed.push({left, top, width, text});
      ctx.fillText(text, left, top);
    }));
    drawn.labelsShown = placed.map(({text}) => text);
  },
};

const waitingCharts = [];

// A point's `describe` gives the lines of its tooltip.
function chart(description, datasets, x, y, {type = "scatter", height, plugins = [], ...options} = {}) {
  const canvas = element("canvas", {role: "img", ariaLabel: description});
  const box = element("div", {className: "chart"}, canvas);
  if (height) box.style.height = `${height}px`;
  const shown = datasets.filter((dataset) => dataset && dataset.data.length > 0);
  const legend = {
    display: shown.filter((dataset) => dataset.label).length > 1,
    position: "bottom",
    labels: {usePointStyle: true, boxWidth: 8, boxHeight: 8, padding: 14, filter: (item) => item.text},
  };
  const tooltip = {
    displayColors: false,
    filter: (item, index, items) => item === items.find((other) => other.raw.describe),
    callbacks: {title: () => "", label: (item) => item.raw.describe().filter(Boolean)},
  };
  waitingCharts.push(() => new Chart(canvas, {
    type,
    data: {datasets: shown},
    plugins: [errorBars, ...plugins],
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: {mode: "nearest", intersect: false, axis: options.indexAxis ?? "xy"},
      scales: {x, y},
      plugins: {legend, tooltip},
      ...options,
    },
  }));
  return box;
}

// A chart can take its size only once it is in the page.
function settleCharts() {
  for (const old of Object.values(Chart.instances))
    if (!old.canvas.isConnected) old.destroy();
  Object.assign(Chart.defaults, {color: colour("muted"), borderColor: colour("line")});
  Chart.defaults.font.family = "system-ui, sans-serif";
  for (const draw of waitingCharts.splice(0)) draw();
}

// Each series is {label, valueOf, errorOf?, describe}.
function barChart(description, rows, nameOf, series, valueAxis) {
  const shown = rows.slice(0, MOST_BARS);
  const datasets = series.map(({label, valueOf, errorOf, describe}, index) => ({
    label,
    ...seriesStyle(index),
    maxBarThickness: 18,
    borderRadius: 2,
    data: shown.map(
      (row, at) =>
        ({y: String(at), x: valueOf(row), error: errorOf?.(row), describe: () => [nameOf(row), ...describe(row)]})),
  }));
  const names = {
    type: "category",
    labels: shown.map((row, at) => String(at)),
    grid: {display: false},
    ticks: {
      autoSkip: false,
      callback(at) {
        return shortened(nameOf(shown[at]), 2 * Math.floor(this.chart.width / 32));
      }
    },
  };
  const height = 100 + shown.length * (14 + 8 * series.length);
  return element("div", {}, chart(description, datasets, valueAxis, names, {type: "bar", indexAxis: "y", height}),
    rows.length > MOST_BARS && paragraph(`The first ${MOST_BARS} of ${rows.length}; the table has the others.`));
}
