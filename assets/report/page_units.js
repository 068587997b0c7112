const UNKNOWN = "–";
const known = (value) => value !== null && value !== undefined;
const digits = (value, count) => String(Number(value.toPrecision(count)));
const largest = (values) => values.reduce((a, b) => Math.max(a, b ?? a), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b ?? a), Infinity);
const average = (values) => values.reduce((a, b) => a + b, 0) / values.length;
const distinct = (values) => [...new Set(values)];
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const shortened = (text, most) =>
  (text.length > most ? `${text.slice(0, most / 2 - 1)}…${text.slice(-most / 2)}` : text);

const SECONDS = [["s", 1], ["ms", 1e-3], ["µs", 1e-6]];
const JOULES = [["MWh", 3.6e9], ["kWh", 3.6e6], ["kJ", 1e3], ["J", 1], ["mJ", 1e-3]];
const WATTS = [["W", 1]];

// The unit that suits all these values.
function unitFor(units, values) {
  const top = largest(values);
  const [name, size] = units.find(([, least]) => top >= least) ?? units.at(-1);
  return {name, size};
}

function amount(units, value, count = 4) {
  if (!known(value)) return UNKNOWN;
  const unit = unitFor(units, [Math.abs(value)]);
  return `${digits(value / unit.size, count)} ${unit.name}`;
}

const exactly = (units, value) => amount(units, value, 9);
const seconds = (value) => amount(SECONDS, value);
const joules = (value) => amount(JOULES, value);
const watts = (value) => amount(WATTS, value);
const times = (value) => (known(value) ? `${digits(value, 3)}×` : UNKNOWN);
const percent = (share, places = 1) =>
  (known(share) ? `${Number((share * 100).toFixed(places)).toFixed(places)}%` : UNKNOWN);
const plusMinus = (error, format) => (error ? ` ± ${format(error)}` : "");

const KNOB_TITLES = new Map([
  ["core_mhz", "Core clock (MHz)"],
  ["mem_mhz", "Memory clock (MHz)"],
  ["power_limit_w", "Power limit (W)"],
]);
const titleOf = (name) => KNOB_TITLES.get(name) ?? name;
const settingText = (setting) => Object.entries(setting ?? {}).map(([name, value]) => `${name}=${value}`).join(", ");
const subjectOf =
  (workload, device) => [workload, device !== "none" && device].filter(Boolean).join(" on ") || "Unnamed";
