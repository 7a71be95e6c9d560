// Only one page of cards is in the document at a time. Users' text enters it as text nodes alone.
"use strict";

const PAGE = 60;
const CROWD = 12; // Above this many detections, captions would bury a picture: each outline names itself on hover.
const REGION_COLOURS = ["#00e5ff", "#ffe600", "#ff4fd8", "#5cff5c", "#ff8c1a", "#a98bff",
                        "#ffffff", "#00b894", "#ffb3b3", "#4d94ff", "#c6ff00", "#c68c53"];

const $ = (id) => document.getElementById(id);
const summary = JSON.parse($("summary").textContent);
const pictures = [...document.querySelectorAll(".picture-data")].map((script) => {
  script.remove();
  return JSON.parse(script.textContent);
});
const classes = new Map(summary.classes.map((entry) => [entry.name, entry]));
const best = new Set(summary.best.map((key) => JSON.stringify(key)));
for (const picture of pictures) {
  for (const found of picture.detections) {
    found.picture = picture;
    found.repeat = found.track !== null && !best.has(JSON.stringify([picture.source, picture.frame, found.track]));
  }
}
// The folder that all files share is said once.
let folder = pictures[0]?.source.match(/^.*[\\/]/s)?.[0] ?? "";
for (const { source } of pictures) {
  while (!source.startsWith(folder)) folder = folder.replace(/[^\\/]*[\\/]$/, "");
}
let listed = [];
let page = 0;

const counted = (number, noun) => `${(number ?? 0).toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const colourOf = (name) => `rgb(${classes.get(name).colour})`;
const modelTile = (index) => `data:image/png;base64,${summary.tiles[index]}`;
const jpeg = (data) => `data:image/jpeg;base64,${data}`;
const placeOf = (picture) =>
  picture.source.slice(folder.length) + ("frame" in picture ? `, frame ${picture.frame} (${picture.time.toFixed(1)} s)` : "") +
  ("page" in picture ? `, page ${picture.page}` : "");

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const swatch = (name) => html("span", { class: "swatch", style: `background: ${colourOf(name)}` });
const label = (name) => html("span", { class: "name", title: name }, name);

function outlined(href, width, height, outlines, ...captions) {
  return svg("svg", { viewBox: `0 0 ${width} ${height}` },
    svg("image", { href, width, height, preserveAspectRatio: "none" }),
    ...outlines.map(([points]) => svg("polygon", { points, class: "edge" })),
    ...outlines.map(([points, stroke, title]) => svg("polygon", { points, stroke }, title ? svg("title", {}, title) : "")),
    ...captions);
}

function detectionCard(found) {
  const tile = (href, side, caption) => {
    const outlines = found.regions.map((pair, index) => [pair[side], REGION_COLOURS[index]]);
    return html("figure", {}, outlined(href, summary.tile, summary.tile, outlines), html("figcaption", {}, caption));
  };
  const [x0, y0, x1, y1] = found.xyxy;
  const rival = found.rival
    ? [html("small", {}, "Runner-up"), html("img", { src: modelTile(found.rival[2]), alt: "" }),
       label(found.rival[0]), found.rival[1].toFixed(2)]
    : [html("small", {}, "No runner-up")];
  return html("article", { class: "detection" },
    html("header", {}, swatch(found.name), label(found.name), found.confidence.toFixed(2)),
    html("div", { class: "pair" },
      tile(modelTile(found.model), 0, "model"), tile(jpeg(found.crop), 1, `found, ${x1 - x0}×${y1 - y0} px`)),
    html("div", { class: "rival" }, ...rival),
    html("small", {}, placeOf(found.picture) + (found.track === null ? "" : `, track ${found.track}`)));
}

function pictureCard(picture, shown, lettersAcross) {
  const { width, height } = picture;
  const size = Math.max(width, 1.4 * height) / lettersAcross;
  const taken = [];
  const crowded = shown.length > CROWD;
  const captions = (crowded ? [] : shown).toSorted((one, other) => one.xyxy[1] - other.xyxy[1]).map(({ name, confidence, xyxy: [x0, y0, x1, y1] }) => {
    // Beside the object, on the side with more room; within one that leaves none.
    const right = x0 > width - x1;
    const gap = Math.max(x0, width - x1) > 10 * size ? size / 3 : x0 - x1;
    const x = right ? x0 - gap : x1 + gap;
    let y = Math.max(size, (y0 + y1) / 2 + size / 3);
    while (taken.some((other) => Math.abs(other.y - y) < size && Math.abs(other.x - x) < 10 * size)) y += size / 2;
    const place = { x, y };
    taken.push(place);
    const style = { "font-size": size, "text-anchor": right ? "end" : "start", fill: "white" };
    return svg("text", { ...place, ...style }, `${name} ${confidence.toFixed(2)}`);
  });
  const outlines = shown.map((found) => [found.outline, colourOf(found.name), `${found.name} ${found.confidence.toFixed(2)}`]);
  return html("article", { class: crowded ? "picture crowded" : "picture" },
    outlined(jpeg(picture.preview), width, height, outlines, ...captions), html("small", {}, placeOf(picture)));
}

function lookCloser(picture, shown) {
  const cards = html("div", { class: "cards" }, ...shown.slice(0, 5 * PAGE).map(detectionCard));
  $("closer").lastChild.replaceChildren(pictureCard(picture, shown, 70), cards);
  $("closer").showModal();
}

// Each entry of the list is a picture, and the detections that the filters leave in it.
function filter() {
  const least = Number($("confidence").value);
  const [view, once, wanted] = [$("view").value, $("once").checked, $("search").value.toLowerCase()];
  const counts = new Map();
  listed = [];
  for (const picture of pictures.filter(({ source }) => source.toLowerCase().includes(wanted))) {
    const sure = picture.detections.filter((found) => found.confidence >= least && !(once && found.repeat));
    for (const { name } of sure) counts.set(name, (counts.get(name) ?? 0) + 1);
    const shown = sure.filter((found) => classes.get(found.name).box.checked);
    if (view === "detections") listed.push(...shown.map((found) => ({ picture, shown: [found] })));
    else if (view === "pictures" ? shown.length : !picture.detections.length) listed.push({ picture, shown });
  }
  const sign = { given: 0, surest: -1, weakest: 1 }[$("order").value];
  const rank = ({ shown }) => Math.min(1, ...shown.map((found) => sign * found.confidence));
  if (sign) listed.sort((one, other) => rank(one) - rank(other));
  for (const { name, count, counter } of classes.values()) {
    const left = counts.get(name) ?? 0;
    counter.textContent = left === count ? count : `${left} of ${count}`;
  }
  $("least").value = least.toFixed(2);
  turnTo(0);
}

function turnTo(number) {
  page = number;
  const entries = listed.slice(page * PAGE, (page + 1) * PAGE);
  $("items").replaceChildren(...entries.map(({ picture, shown }) => {
    const card = $("view").value === "detections" ? detectionCard(shown[0]) : pictureCard(picture, shown, 40);
    card.tabIndex = 0;
    card.onclick = () => lookCloser(picture, shown);
    card.onkeydown = (event) => { if (event.key === "Enter") { event.preventDefault(); card.click(); } };
    return card;
  }));
  const [first, last, all] = [page * PAGE + 1, page * PAGE + entries.length, listed.length].map((n) => n.toLocaleString("en"));
  $("range").textContent = entries.length ? `${first}–${last} of ${all}` : "Nothing to show";
  $("previous").disabled = page === 0;
  $("next").disabled = (page + 1) * PAGE >= listed.length;
  scrollTo(0, 0);
}

function fold(id, title, lines) {
  $(id).hidden = !lines.length;
  $(id).firstChild.textContent = title;
  $(id).lastChild.append(...lines.map((line) => html("li", {}, line)));
}

function start() {
  const { totals } = summary;
  $("totals").textContent = `${counted(totals.detections, "detection")} in ${counted(totals.pictures, "picture")}`;
  $("folder").textContent = folder;
  $("omitted").hidden = !totals.omitted;
  $("omitted").textContent = `Past the page's limits, ${counted(totals.omitted, "picture")} had to be left out.`;
  fold("failures", `${counted(totals.failures, "input")} failed`, summary.failures);
  fold("unseen", `Never found: ${summary.unseen.length}`, summary.unseen);
  $("once").parentNode.hidden = !best.size;
  for (const entry of classes.values()) {
    entry.box = html("input", { type: "checkbox", checked: "" });
    entry.counter = html("span", { class: "count" });
    const tile = html("img", { src: modelTile(entry.model), alt: "" });
    $("classes").append(html("li", {}, html("label", {}, entry.box, tile, swatch(entry.name), label(entry.name), entry.counter)));
  }
  for (const [id, checked] of [["all", true], ["none", false]]) {
    $(id).onclick = () => { classes.forEach(({ box }) => { box.checked = checked; }); filter(); };
  }
  for (const id of ["classes", "confidence", "once", "view", "order", "search"]) $(id).oninput = filter;
  $("previous").onclick = () => turnTo(page - 1);
  $("next").onclick = () => turnTo(page + 1);
  $("closer").onclick = (event) => { if (event.target === $("closer")) $("closer").close(); };
  if (!totals.detections) $("view").value = "empty";
  filter();
}

start();
