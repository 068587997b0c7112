// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const paragraph = (...children) => element("p", {}, ...children);
const columns = (...children) => element("div", {className: "columns"}, ...children);
const titled = (title, ...children) => element("div", {}, element("h3", {}, title), ...children);
const section = (id, title, ...children) => element("section", {id}, title && element("h2", {}, title), ...children);

function originBadge(origin) {
  const text = {simulated: "Simulated: no real GPU", recorded: "From a recording"}[origin];
  return text && element("span", {className: "badge"}, text);
}

// Each is [value, meaning].
function figures(...pairs) {
  const shown = pairs.filter((pair) => pair && pair[0] !== UNKNOWN);
  return element("div", {className: "figures"},
    shown.map(([value, meaning]) => element("div", {}, element("b", {}, value), meaning)));
}

// Draws one item at a time, so that hundreds cost no more than one.
function chooser(items, label, nameOf, draw) {
  const select =
    element("select", {ariaLabel: label}, items.map((item) => element("option", {}, shortened(nameOf(item), 110))));
  const place = element("div");
  select.onchange = () => {
    place.replaceChildren(...[draw(items[select.selectedIndex])].flat().filter(Boolean));
    settleCharts();
  };
  place.append(...[draw(items[0])].flat().filter(Boolean));
  return element("div", {}, items.length > 1 && select, place);
}
