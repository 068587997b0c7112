const percentColumn = (title, valueOf) => numberColumn(title, valueOf, (value) => percent(value));
const choiceLines = (choice) => [settingText(choice.setting),
  `Saving ${percent(choice.saving, 2)}, slowdown ${percent(choice.slowdown, 2)}`];

function workloadSavings(device) {
  const workloads = sortedBy(device.workloads, (row) => row.best.saving, -1);
  const kinds = [["best", "Best measured"], ["pick", "Model's pick"]].slice(0, device.picks > 0 ? 2 : 1);
  const series = kinds.map(
    ([kind, label]) =>
      ({label, valueOf: (row) => row[kind]?.saving, describe: (row) => (row[kind] ? choiceLines(row[kind]) : [])}));
  const fields =
    kinds.flatMap(([kind, label]) => [textColumn(label, (row) => row[kind] && settingText(row[kind].setting)),
                    percentColumn("Saving", (row) => row[kind]?.saving),
                    percentColumn("Slowdown", (row) => row[kind]?.slowdown),
  ]);
  return titled("Each workload at its own setting",
    barChart("Saving for each workload", workloads, (row) => row.workload, series, unitAxis("Energy saving", PERCENT)),
    foldedTable("Table of workloads", [textColumn("Workload", (row) => row.workload), ...fields], workloads));
}

function fixedSavings(device) {
  const point = (row) => ({x: row.slowdown, y: row.saving, describe: () => choiceLines(row)});
  const complete = device.fixed.filter((row) => row.workloads === device.workloads.length);
  const best = complete.filter((row) => settingText(row.setting) === settingText(device.best_fixed.setting));
  return titled("One fixed setting for all",
    chart("Mean saving against mean slowdown of each fixed setting",
      [
        {
          label: "Best that keeps every limit",
          data: best.map(point),
          ...painted("orange"),
          pointStyle: "rectRot",
          pointRadius: 9,
          pointHoverRadius: 11
        },
        {label: "Settings", data: complete.map(point), ...painted("blue")},
      ],
      unitAxis("Mean slowdown", PERCENT), unitAxis("Mean energy saving", PERCENT)),
    foldedTable("Table of fixed settings",
      [
        textColumn("Setting", (row) => settingText(row.setting)),
        percentColumn("Saving", (row) => row.saving),
        percentColumn("Slowdown", (row) => row.slowdown),
        numberColumn("Workloads", (row) => row.workloads),
      ],
      sortedBy(device.fixed, (row) => row.saving, -1)));
}

function savingsSection(devices) {
  return section("savings", "Savings across workloads",
    chooser(devices, "Device", (device) => device.device ?? "Unnamed",
      (device) => [paragraph(
                     `Means over ${subjectOf(counted(device.workloads.length, "workload"), device.device)}, against ${
                       settingText(device.default)}, `,
                     known(device.max_slowdown) ? `within a ${percent(device.max_slowdown)} slowdown.` :
                                                  "at any slowdown.",
                     originBadge(device.origin)),
        figures([percent(device.oracle_saving), "each at its best setting"],
          [
            percent(device.model_saving),
            device.over_limit > 0 ? `at the model's picks, ${device.over_limit} over the limit` : "at the model's picks"
          ],
          [percent(device.best_fixed.saving), `all at ${settingText(device.best_fixed.setting)}`]),
        device.picks > 0 && !device.cross_validated && paragraph("The model had seen these workloads."),
        columns(workloadSavings(device), fixedSavings(device)),
  ]));
}

function defaultsSection(kernels) {
  const lossText = (loss) => (!known(loss) ? "never ran" : loss === 1 ? "fails" : percent(loss));
  const kinds = [["default_loss", "Under the default"], ["shortlist_loss", "Best of the shortlist"]];
  return section("defaults", "Default parameters across devices",
    chooser(kernels, "Kernel", (kernel) => kernel.kernel || "Unnamed", (kernel) => {
      const devices = sortedBy(kernel.devices, (row) => row.default_loss, -1);
      const series =
        kinds.map(([kind, label]) =>
                    ({label, valueOf: (row) => row[kind], describe: (row) => [`${label}: ${lossText(row[kind])}`]}));
      return [
        paragraph(`The default for ${subjectOf(kernel.kernel, counted(devices.length, "device"))}:`,
          originBadge(kernel.origin)),
        element("pre", {}, kernel.default ? settingText(kernel.default) : "None: each setting fails somewhere"),
        barChart("Each device's loss", devices, (row) => row.device, series,
          unitAxis("Loss against the device's own best", PERCENT)),
        foldedTable("Table of devices",
          [
            textColumn("Device", (row) => row.device),
            ...kinds.map(([kind, label]) => numberColumn(label, (row) => row[kind], lossText)),
            textColumn("Its best", (row) => settingText(row.best)),
          ],
          devices),
      ];
    }));
}
