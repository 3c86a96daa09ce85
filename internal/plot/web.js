"use strict";
const units = 10000; // The side of a chart, as in its viewBox.
const mostRows = 10;

function element(tag, className, text = "", style = {}) {
  const made = Object.assign(document.createElement(tag), { className, textContent: text });
  Object.assign(made.style, style);
  return made;
}

const percent = (place) => `${(100 * place) / units}%`;

function least(count, cost) {
  let best = 0;
  for (let i = 1; i < count; i++) if (cost(i) < cost(best)) best = i;
  return best;
}

// pick finds the points to show for a pointer, nearest first: on curves over x,
// one of each series that reaches that far; on a plane, only the nearest.
function pick(data, across, up) {
  const weight = data.planar ? 1 : 0.004; // Among points in one pixel, height decides.
  const points = data.series.map((series, order) => {
    const distance = (i) => Math.hypot(series.across[i] - across, weight * (series.up[i] - up));
    const i = least(series.x.length, distance);
    return { series, order, distance: distance(i), across: series.across[i], up: series.up[i], x: series.x[i], y: series.y[i] };
  });
  points.sort((a, b) => a.distance - b.distance);
  if (data.planar) return points.slice(0, 1);
  const at = points[0].across;
  const reaches = (p) => Math.abs(p.across - at) < units / 50 || (p.series.joined && p.series.across[0] <= at && at <= p.series.across.at(-1));
  return points.filter(reaches);
}

function tooltip(data, points, up) {
  const tip = element("div", "tip");
  tip.append(element("header", "", `${data.label} ${points[0].x}`));
  const closest = [...points].sort((a, b) => Math.abs(a.up - up) - Math.abs(b.up - up)).slice(0, mostRows);
  for (const p of closest.sort((a, b) => a.order - b.order)) {
    const name = p.x === points[0].x ? p.series.name : `${p.series.name} at ${p.x}`;
    tip.append(element("span", p.series.color, "●"), element("span", "", name), element("b", "", p.y));
  }
  if (points.length > mostRows) tip.append(element("header", "", `and ${points.length - mostRows} more`));
  return tip;
}

for (const chart of document.querySelectorAll(".chart")) {
  const plane = chart.querySelector(".plane");
  let data, shown = [], position = units;

  const hide = () => shown.forEach((e) => e.remove());
  const show = (across, up) => {
    hide();
    data ??= JSON.parse(chart.querySelector("script").textContent);
    if (!data.series.length) return;
    const points = pick(data, (position = across), up);
    const tip = tooltip(data, points, up);
    const spots = points.filter((p) => p.up >= 0).map((p) => element("div", `spot ${p.series.color}`, "", { left: percent(p.across), bottom: percent(p.up) }));
    shown = [element("div", "cursor", "", { left: percent(points[0].across) }), ...spots, tip];
    plane.append(...shown);
    const x = (points[0].across / units) * plane.clientWidth;
    const left = x > plane.clientWidth / 2 ? x - 12 - tip.offsetWidth : x + 12;
    tip.style.left = `${Math.max(0, Math.min(left, plane.clientWidth - tip.offsetWidth))}px`;
  };
  const follow = (event) => {
    const box = plane.getBoundingClientRect();
    show((units * (event.clientX - box.left)) / box.width, (units * (box.bottom - event.clientY)) / box.height);
  };
  plane.addEventListener("pointermove", follow);
  plane.addEventListener("pointerdown", follow);
  plane.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hide());
  plane.addEventListener("blur", hide);
  plane.addEventListener("keydown", (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (direction) show(Math.max(0, Math.min(units, position + (direction * units) / 50)), units / 2);
  });

  for (const entry of chart.querySelectorAll(".legend li")) {
    const single = (on) => {
      for (const series of chart.querySelectorAll(".series")) series.classList.toggle("dimmed", on && series.dataset.name !== entry.dataset.name);
    };
    entry.addEventListener("pointerenter", () => single(true));
    entry.addEventListener("pointerleave", () => single(false));
  }
}
