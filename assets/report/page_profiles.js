function profileChart({profile: points, idle_power_w: idle, time_s: end}) {
  const curve = (name) => points.map((point) => ({x: point.t_s, y: point[name]}));
  const described = curve("power_w").map((point, at) => ({
    ...point,
    describe: () => [`${exactly(WATTS, point.y)} at ${exactly(SECONDS, point.x)}`,
      `Between ${watts(points[at].low_w)} and ${watts(points[at].high_w)}`],
  }));
  const line = {showLine: true, pointRadius: 0};
  const band =
    {...line, borderWidth: 0, pointHoverRadius: 0, pointStyle: "rect", backgroundColor: `${colour("blue")}40`};
  return chart("Power over one run",
    [
      {label: "Power", data: described, ...line, ...painted("blue"), borderWidth: 2, pointStyle: "line"},
      {label: "95% band", data: curve("high_w"), ...band, fill: "+1"},
      {data: curve("low_w"), ...band},
      known(idle) && dashedLine("Idle", [{x: 0, y: idle}, {x: end, y: idle}]),
    ],
    unitAxis("Time from the start", unitFor(SECONDS, [end])), axis("Power (W)", {beginAtZero: true}),
    {interaction: {mode: "nearest", intersect: false, axis: "x"}});
}

function profilesSection(profiles) {
  const nameOf = (profile) => `${subjectOf(profile.workload, profile.device)} · ${profile.taken_at.slice(0, 10)}`;
  return section("profiles", "Power within one run",
    chooser(profiles, "Profile", nameOf,
      (profile) => [paragraph(`${subjectOf(profile.workload, profile.device)}, from ${counted(profile.runs, "run")}.`,
                      originBadge(profile.origin)),
        figures([joules(profile.energy_j), `energy per run${plusMinus(profile.energy_error_j, joules)}`],
          [seconds(profile.time_s), "time per run"], [watts(profile.peak_power_w), "at the peak"],
          [seconds(profile.resolution_s), "resolution"]),
        profile.profile.length > 0 ? profileChart(profile) :
                                     paragraph(`The shape is unknown: ${profile.why_unresolved}`),
        profile.phases.length > 0 &&
          table(
            [
              textColumn("Phase", (phase) => phase.name),
              numberColumn("Start", (phase) => phase.start_s, seconds),
              numberColumn("End", (phase) => phase.end_s, seconds),
              numberColumn("Energy", (phase) => phase.energy_j,
                (value, phase) => joules(value) + plusMinus(phase.energy_error_j, joules)),
            ],
            profile.phases),
  ]));
}
