"""Opens a page in headless Chromium and says what it then holds."""

import html
import json
import re
import shutil

import pytest

WATCH = "<script>const errors = []; addEventListener('error', (event) => errors.push(event.message));</script>"
# It hovers over each chart's first point, sorts the first table, and draws every choice of every chooser.
PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const seen = { sections: all("section").map((node) => node.id), text: document.querySelector("main").textContent };
const charts = () => Object.values(Chart.instances);
seen.charts = charts().length;
seen.labels = charts().flatMap((one) => one.labelsShown ?? []);
seen.hover = charts().flatMap((one) => {
  one.tooltip.setActiveElements([{ datasetIndex: 0, index: 0 }], { x: 0, y: 0 });
  return one.tooltip.body.flatMap((part) => part.lines);
});
seen.off_axis = charts().flatMap(({ data, scales: { x } }) =>
  data.datasets.flatMap((set) => set.data.filter((point) => point.x < x.min || point.x > x.max)));
all("th")[0].click();
all("th")[0].click();
seen.descending = [...all("tbody")[0].rows].map((row) => row.cells[0].textContent);
for (const select of all("select")) {
  for (const option of select.options) { option.selected = true; select.dispatchEvent(new Event("change")); }
}
Object.assign(seen, { errors, images: all("img").length, charts_at_last: charts().length });
document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
</script>"""


def page_data(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text())[1])


def opened(box, name):
    if not shutil.which("chromium"):
        pytest.skip("chromium is absent; ./dev install chromium")
    page = (box.dir / name).read_text().replace("<body>", "<body>" + WATCH).replace("</body>", PROBE + "</body>")
    options = ("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom")
    done = box.call("chromium", *options, f"--user-data-dir={box.dir}/chromium", box.file("probe.html", page).as_uri())
    found = re.search(r"<output>(.*)</output>", done.stdout)
    assert found, done.stderr
    seen = json.loads(html.unescape(found[1]))
    assert seen["errors"] == seen["off_axis"] == []
    return seen
