// Draws the page from the data that html.c wrote. Names only ever become text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const MOMENTS = ["At the peak", "At the end", "In total", "Lost"];
const [PEAK, END, TOTAL, LOST] = [0, 1, 2, 3];
const FRAME_HEIGHT = 20;
const MIN_FRAME_PIXELS = 2;
const MIN_LABEL_PIXELS = 24;
const ROWS_AT_FIRST = 25;
const HELD_ROWS_AT_FIRST = 10;
const INSPECTED = data.run.source === "inspect"; // Its peak tells nothing.
const FLAME_HINT = "Click a frame to zoom in, and one above it to zoom out.";

const state = {
  metric: data.metrics.find((metric) => metric.name === data.run.metric),
  moment: data.run.moment,
  inverted: false,
  search: "",
  matching: [], // For each function, whether the search finds it.
  root: null,
  zoomed: null,
};

const find = (selector) => document.querySelector(selector);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function toggle(pressed, onclick, ...children) {
  const button = element("button", "", ...children);
  button.setAttribute("aria-pressed", pressed);
  button.onclick = onclick;
  return button;
}

// Words for figures

function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; Math.abs(bytes) >= 1023.5; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit && Math.abs(bytes) < 9.95 ? 1 : 0)} ${units[unit]}`;
}

const count = (number) => number.toLocaleString("en-US");
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

function time(ns) {
  if (!data.run.hasClock) return `event ${count(Math.round(ns))}`;
  return ns < 1e9 ? `${(ns / 1e6).toFixed(1)} ms` : `${(ns / 1e9).toFixed(1)} s`;
}

// Stacks

/** The calls of a stack, innermost first, each as [function number, line, inlined, source]. */
function callsOf(stack) {
  const calls = [];
  for (let node = stack; node; node = data.nodes[2 * node]) {
    calls.push(data.places[data.nodes[2 * node + 1]]);
  }
  return calls;
}

function stackList(stack) {
  const items = callsOf(stack).map(([number, line, inlined, source]) => {
    const { name, file, module } = data.functions[number];
    const place = file ? element("span", "place", line ? `${file}:${line}` : file) : "";
    const note = inlined ? "(inlined)" : (module ?? "");
    return element("li", "", name, " ", place, " ", element("span", "note", note),
      source ? element("div", "source", source) : "");
  });
  return element("ol", "code", ...items);
}

const stackMatches = (stack) => callsOf(stack).some(([number]) => state.matching[number]);

// Tables

/** A column is {title, value(row), show(value), kind}; one that no row fills is left out. */
function drawTable(section, allColumns, rows, sortTitle, shown = ROWS_AT_FIRST) {
  const columns = allColumns.filter((column) => rows.some((row) => column.value(row) != null));
  const view = {
    holder: section.querySelector(".table"),
    columns,
    rows: [...rows],
    sort: columns.find((column) => column.title === sortTitle) ?? columns[0],
    rising: false,
    shown,
  };
  if (rows.length) fillTable(view);
  else view.holder.replaceChildren(element("p", "note", "Nothing to list."));
}

function sortRows({ rows, sort, rising }) {
  const key = (row) => sort.value(row) ?? (sort.show ? -Infinity : "");
  rows.sort((a, b) => (rising ? 1 : -1) * ((key(a) > key(b)) - (key(a) < key(b))));
}

function heading(view, column) {
  const button = element("button", "", column.title);
  const cell = element("th", column.kind, button);
  if (column === view.sort) cell.setAttribute("aria-sort", view.rising ? "ascending" : "descending");
  button.onclick = () => {
    view.rising = column === view.sort ? !view.rising : !column.show;
    view.sort = column;
    fillTable(view);
    view.holder.querySelector("[aria-sort] button").focus();
  };
  return cell;
}

function tableCell(view, column, row, most) {
  const value = column.value(row);
  const cell = element("td", column.kind, value == null ? "–" : (column.show ?? String)(value));
  if (value != null) cell.title = column.show === size ? `${count(value)} bytes` : value;
  if (column === view.sort && column.show && column.show !== String && value > 0) {
    cell.classList.add("share");
    cell.style.setProperty("--share", percent(value, most));
  }
  return cell;
}

function toggleStack(line, row) {
  if (line.nextSibling?.className === "stack") return line.nextSibling.remove();
  const note = row.oneStack === false ? element("span", "note", "The largest of its stacks:") : "";
  const cell = element("td", "", note, stackList(row.stack));
  cell.colSpan = line.children.length;
  line.after(element("tr", "stack", cell));
}

function tableLine(view, row, most) {
  const line = element("tr", "", ...view.columns.map((column) => tableCell(view, column, row, most)));
  if (row.stack) {
    line.className = "opens";
    line.tabIndex = 0;
    line.onclick = () => toggleStack(line, row);
    line.onkeydown = (event) => event.key === "Enter" && line.click();
  }
  return line;
}

function fillTable(view) {
  sortRows(view);
  const most = view.sort.value(view.rows.at(view.rising ? -1 : 0));
  const head = element("tr", "", ...view.columns.map((column) => heading(view, column)));
  const body = element("tbody", "");
  for (const row of view.rows.slice(0, view.shown)) body.append(tableLine(view, row, most));
  const more = element("button", "more", `Show more of ${count(view.rows.length)}`);
  more.hidden = view.shown >= view.rows.length;
  more.onclick = () => {
    view.shown *= 4;
    fillTable(view);
  };
  view.holder.replaceChildren(element("table", "", element("thead", "", head), body), more);
}

const momentColumns = (titles, figures) =>
  INSPECTED
    ? [{ title: "Holds", value: (row) => figures(row)[END], show: size }]
    : titles.map((title, moment) => ({ title, value: (row) => figures(row)[moment], show: size }));

function drawSites() {
  const found = (row) => row.title.toLowerCase().includes(state.search) || stackMatches(row.stack);
  const columns = [
    ...momentColumns(MOMENTS, (row) => row.at),
    { title: "Growth", value: (row) => row.growth, show: size },
    { title: "Allocations", value: (row) => row.count, show: count },
    { title: "Temporary", value: (row) => row.temporary, show: count },
    { title: "Code", value: (row) => row.title, kind: "name" },
  ];
  const rows = state.search ? state.metric.rows.filter(found) : state.metric.rows;
  drawTable(find("#sites"), columns, rows, MOMENTS[state.moment]);
}

function drawProcesses() {
  const columns = [
    ...momentColumns(["Its own peak", ...MOMENTS.slice(END)], (row) => row.totals[state.metric.name]),
    { title: "Private", value: (row) => row.private, show: size },
    { title: "Threads", value: (row) => row.threads, show: count },
    { title: "PID", value: (row) => row.pid, show: String },
    { title: "Host", value: (row) => (data.run.source === "merged" ? row.host : null), kind: "text" },
    { title: "Command", value: (row) => row.command, kind: "name" },
  ];
  find("#processes").hidden = !data.processes.length;
  find("#alike").hidden = !data.likeWorkers.length;
  find("#alike").replaceChildren(...data.likeWorkers.map((text) => element("li", "", text)));
  drawTable(find("#processes"), columns, data.processes);
}

function drawWarnings() {
  const columns = [
    { title: "Count", value: (row) => row.count, show: count },
    { title: "Kind", value: (row) => row.kind, kind: "text" },
    { title: "What happened", value: (row) => row.text, kind: "name" },
  ];
  find("#warnings").hidden = !data.warnings.length;
  drawTable(find("#warnings"), columns, data.warnings);
}

// The flame graph. A frame works out its children only when it is wide enough to be drawn.

const bytesOf = (site) => site[1 + state.moment];

function growFlame() {
  const paths = state.metric.sites.filter((site) => bytesOf(site) > 0).map((site) => {
    const functions = callsOf(site[0]).map(([number]) => number);
    return { bytes: bytesOf(site), functions: state.inverted ? functions : functions.reverse() };
  });
  find("#flame").scrollTop = 0;
  const bytes = paths.reduce((sum, path) => sum + path.bytes, 0);
  state.root = state.zoomed = { depth: 0, bytes, paths, number: null, parent: null };
}

function childrenOf(frame) {
  if (frame.children) return frame.children;
  const children = new Map();
  for (const path of frame.paths) {
    const number = path.functions[frame.depth];
    if (number === undefined) continue;
    if (!children.has(number)) {
      children.set(number, { depth: frame.depth + 1, bytes: 0, paths: [], number, parent: frame });
    }
    children.get(number).bytes += path.bytes;
    children.get(number).paths.push(path);
  }
  frame.children = [...children.values()].sort((a, b) => b.bytes - a.bytes);
  return frame.children;
}

function frameBox(frame, left, share, pixels) {
  const { name, brief, colour } = data.functions[frame.number] ?? { name: "all", brief: "all" };
  const box = element("button", "", share * pixels < MIN_LABEL_PIXELS ? "" : brief);
  const figures = `${size(frame.bytes)} (${percent(frame.bytes, state.root.bytes)})`;
  box.classList.toggle("match", Boolean(state.matching[frame.number]));
  box.classList.toggle("above", frame.depth < state.zoomed.depth);
  Object.assign(box.style, {
    left: `${100 * left}%`,
    width: `${100 * share}%`,
    top: `${frame.depth * FRAME_HEIGHT}px`,
    background: colour ?? "",
  });
  box.title = `${name}\n${figures}`;
  box.onmouseenter = box.onfocus = () => (find("#hovered").textContent = `${figures}  ${name}`);
  box.onclick = () => {
    state.zoomed = frame;
    drawFlame();
  };
  return box;
}

function drawFlame() {
  const flame = find("#flame");
  const pixels = flame.clientWidth;
  const boxes = document.createDocumentFragment();
  const pending = state.root.bytes ? [[state.zoomed, 0]] : [];
  let depth = 0;
  for (let frame = state.zoomed.parent; frame; frame = frame.parent) {
    boxes.prepend(frameBox(frame, 0, 1, pixels));
  }
  for (let [frame, left] of pending) {
    boxes.append(frameBox(frame, left, frame.bytes / state.zoomed.bytes, pixels));
    depth = frame.depth;
    for (const child of childrenOf(frame)) {
      const share = child.bytes / state.zoomed.bytes;
      if (share * pixels < MIN_FRAME_PIXELS) break;
      pending.push([child, left]);
      left += share;
    }
  }
  flame.replaceChildren(boxes);
  flame.style.height = `${(depth + 1) * FRAME_HEIGHT}px`;
  flame.classList.toggle("searching", Boolean(state.search));
  find("#hovered").textContent = state.root.bytes ? FLAME_HINT : "Nothing is held at this moment.";
}

function drawMatched() {
  const found = state.root.paths.filter((path) => path.functions.some((f) => state.matching[f]));
  const bytes = found.reduce((sum, path) => sum + path.bytes, 0);
  find("#matched").textContent =
    state.search && `${size(bytes)} (${percent(bytes, state.root.bytes)}) match`;
}

function search(text) {
  const has = (name) => name?.toLowerCase().includes(state.search);
  state.search = text.toLowerCase();
  state.matching = text ? data.functions.map((f) => has(f.name) || has(f.file)) : [];
  drawFlame();
  drawMatched();
  drawSites();
}

// The timeline, which comes ready drawn

function followPointer(picture) {
  const plot = picture.querySelector(".plot");
  const cursor = document.createElementNS(picture.namespaceURI, "path");
  cursor.classList.add("cursor");
  picture.append(cursor);
  picture.onmousemove = (event) => {
    const [onScreen, box] = [plot.getBoundingClientRect(), plot.getBBox()];
    const share = Math.min(Math.max((event.clientX - onScreen.left) / onScreen.width, 0), 1);
    const { history } = state.metric;
    const ns = share * data.run.timeNs;
    const bytes = history[Math.min(Math.floor(ns / data.run.stepNs), history.length - 1)];
    cursor.setAttribute("d", `M${box.x + share * box.width} ${box.y}v${box.height}`);
    find("#readout").textContent = `${size(bytes)} at ${time(ns)}`;
  };
  picture.onmouseleave = () => {
    cursor.removeAttribute("d");
    find("#readout").textContent = "";
  };
}

function drawTimeline() {
  find("#timeline").hidden =
    !state.metric.history.length || (INSPECTED && (!data.contents?.twice || state.metric.name === "heap"));
  for (const picture of document.querySelectorAll("#timeline svg")) {
    picture.classList.toggle("hidden", picture.dataset.metric !== state.metric.name);
  }
}

// The page

function drawFacts() {
  const { run, processes } = data;
  const facts = [
    `memwatch ${run.source}`,
    run.host && `on ${run.host}`,
    (!INSPECTED || data.contents?.twice) && (run.hasClock ? time(run.timeNs) : `${count(run.timeNs)} events`),
    processes.length > 1 && `${count(processes.length)} processes`,
    run.signal ? `killed by signal ${run.signal}` : run.status != null && `exited ${run.status}`,
    run.filtered && "only what the filter let through",
  ];
  document.title = `memwatch: ${run.subject}`;
  find("#subject").textContent = run.subject;
  find("#facts").textContent = facts.filter(Boolean).join(" · ");
  find("#facts").classList.toggle("alarm", Boolean(run.signal));
}

function drawFootprint() {
  const { footprint } = data;
  find("#footprint").hidden = !footprint;
  if (!footprint) return;
  const { bytes, moment, limitBytes, fileCache } = footprint;
  const figure = moment === PEAK ? `Needed ${size(bytes)} at its peak` : `Needs ${size(bytes)}`;
  const notes = [footprint.growth, footprint.limit].filter(Boolean);
  find("#footprint .headline").append(
    element("strong", "", figure), ...notes.map((note) => element("span", "", note)));
  footprint.kinds.forEach((kind, rank) => {
    const part = element("span", "");
    const item = element("li", "", `${size(kind.bytes)} ${kind.name}`);
    part.title = item.textContent;
    part.style.width = percent(kind.bytes, Math.max(bytes, limitBytes));
    for (const { style } of [part, item]) style.setProperty("--colour", `var(--curve${rank})`);
    find("#footprint .meter").append(part);
    find("#footprint .kinds").append(item);
  });
  if (fileCache) find("#footprint .kinds").append(element("li", "note", `Beside that, ${fileCache}`));
}

function findingItem({ text, remedy, failure, stack }) {
  return element("li", "",
    element("p", failure ? "failure" : "", element("strong", "", text)),
    element("p", "", remedy),
    stack ? element("details", "", element("summary", "", "Stack"), stackList(stack)) : "");
}

function drawFindings() {
  find("#findings").hidden = !data.findings.length;
  find("#findings ol").append(...data.findings.map(findingItem));
}

function drawHeld(section, rows, nameTitle) {
  const columns = [
    { title: "Growth", value: (row) => row.growth, show: (bytes) => (bytes > 0 ? "+" : "") + size(bytes) },
    { title: "In use", value: (row) => row.bytes, show: size },
    { title: "Blocks", value: (row) => row.count, show: count },
    { title: data.contents?.inDoubt ? "No holder found" : "Lost", value: (row) => row.lost, show: size },
    { title: "Pins", value: (row) => row.pinned, show: size },
    { title: "Kind", value: (row) => row.kind, kind: "text" },
    { title: nameTitle, value: (row) => row.name, kind: "name" },
    { title: "Sample", value: (row) => row.sample, kind: "text" },
  ];
  section.hidden = !rows.length;
  drawTable(section, columns, rows, null, HELD_ROWS_AT_FIRST);
}

function drawContents() {
  const { heap, sum, lost, slack, owners = [], types = [] } = data.contents ?? {};
  const lines = [["Heap", heap], ["", sum], ["Lost", lost], ["Slack", slack]];
  find("#contents").hidden = !data.contents;
  for (const [label, text] of lines.filter((line) => line[1])) {
    find("#contents dl").append(element("dt", "", label), element("dd", "", text));
  }
  drawHeld(find("#owners"), owners, "Owner");
  drawHeld(find("#types"), types, "Type");
}

function metricCard(metric) {
  const first = INSPECTED ? END : metric.at[PEAK] == null ? TOTAL : PEAK;
  const notes = [
    !INSPECTED && metric.at[END] != null && `${size(metric.at[END])} at the end`,
    metric.estimate && "an estimate",
    metric.caveat,
  ];
  return toggle(
    metric === state.metric,
    () => choose({ metric }),
    element("span", "", INSPECTED ? metric.name : `${metric.name} ${MOMENTS[first].toLowerCase()}`),
    element("strong", metric.overstates ? "note" : "", size(metric.at[first])),
    element("span", "note", notes.filter(Boolean).join(", ")),
  );
}

function choose(change) {
  Object.assign(state, change);
  const moments = [PEAK, END, TOTAL, LOST].filter(
    (moment) => state.metric.at[moment] != null && !(INSPECTED && moment === PEAK));
  if (!moments.includes(state.moment)) state.moment = moments[0];
  find("#metrics").replaceChildren(...data.metrics.map(metricCard));
  find("#moments").replaceChildren(...moments.map((moment) =>
    toggle(moment === state.moment, () => choose({ moment }), MOMENTS[moment])));
  find("#moments").hidden = INSPECTED && moments.length === 1;
  find("#invert").setAttribute("aria-pressed", state.inverted);
  find("#code").hidden = find("#sites").hidden = !state.metric.sites.length;
  find("#sites").hidden ||= INSPECTED && state.metric.name === "heap";
  find("#doubt").textContent = state.metric.doubt;
  drawTimeline();
  drawProcesses();
  growFlame();
  search(find("#search").value);
}

drawFacts();
drawFootprint();
drawFindings();
drawContents();
if (INSPECTED) find("#invert").textContent = "Blocks first";
drawWarnings();
document.querySelectorAll("#timeline svg").forEach(followPointer);
find("#search").oninput = (event) => search(event.target.value);
find("#invert").onclick = () => choose({ inverted: !state.inverted });
window.onresize = drawFlame;
choose({});
