function answersSection(sweeps) {
  return section("workloads", "Every answer",
    table(
      [
        textColumn("Workload", (sweep) => sweep.workload),
        textColumn("Device", (sweep) => sweep.device),
        textColumn(
          "Setting", (sweep) => (sweep.answer.is_default ? "default" : varyingText(sweep, sweep.answer.setting))),
        percentColumn("Saving", (sweep) => sweep.answer.saving),
        percentColumn("Slowdown", (sweep) => sweep.answer.slowdown),
        textColumn("Origin", (sweep) => sweep.origin),
      ],
      sweeps));
}

function drawPage(data) {
  const {sweeps = []} = data;
  const parts =
    [
      ["Auto", data.watches, (runs) => watchesSection(runs, data.calendar, data.owners)],
      ["Workloads", sweeps.length > 1 && sweeps, answersSection],
      ["Savings", data.savings, savingsSection],
      ["Timings", data.timings, timingsSection],
      ["Power", data.profiles, profilesSection],
      ["Defaults", data.defaults, defaultsSection],
    ].filter(([, items]) => items?.length > 0)
      .map(([name, items, draw]) => [name, draw(items)]);
  const answer = sweeps.length > 0 ?
    [chooser(sweeps, "Workload", (sweep) => subjectOf(sweep.workload, sweep.device), sweepSections)] :
    [];
  document.querySelector("main").replaceChildren(...answer, ...parts.map(([, node]) => node));
  document.querySelector("nav").replaceChildren(
    ...parts.map(([name, node]) => element("a", {href: `#${node.id}`}, name)));
  settleCharts();
}

const pageData = JSON.parse(document.getElementById("data").textContent);
drawPage(pageData);
// A canvas does not follow the style sheet by itself.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawPage(pageData));
