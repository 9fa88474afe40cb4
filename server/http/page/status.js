// Draws status.json, once a second. Whatever the member says goes in as text, never as markup.

const POLL_MS = 1000;
const PATIENCE_MS = 3000;
const LATE_MS = 1000;
const NEARLY_FULL = 0.9;
const SPANS_MS = [30000, 60000, 120000];

const find = (selector) => document.querySelector(selector);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Rewriting the same words would lose a selection, and make a screen reader repeat them.
function write(selector, text) {
  if (find(selector).textContent !== text) find(selector).textContent = text;
}

// ---- Words and numbers ----

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

function scaled(number, units, digits = 3) {
  const [size, unit] = units.findLast(([least]) => number >= least) ?? units[0];
  return Number((number / size).toPrecision(digits)) + unit;
}

const count = (number) => scaled(Math.round(number), [[1, ""], [1e3, "k"], [1e6, "M"], [1e9, "G"]]);
const bytes = (size) => scaled(size, [[1, " B"], [1e3, " kB"], [1e6, " MB"], [1e9, " GB"], [1e12, " TB"]]);
const duration = (us) => scaled(us, [[1, " µs"], [1e3, " ms"], [1e6, " s"]], 2);

function ago(ms) {
  const units = [[1e3, "s"], [6e4, "min"], [36e5, "h"], [864e5, "d"]];
  const [size, unit] = units.findLast(([least]) => ms >= 2 * least) ?? units[0];
  return `${Math.floor(ms / size)} ${unit} ago`;
}

// ---- The verdict ----

function headline({group, member}) {
  if (!group.primary) return ["bad", `No primary: member ${member} cannot serve`];
  if (group.restoring) return ["bad", "Not serving: a restore is unfinished"];
  if (group.spare_members === 0) return ["warn", "Serving, but one failure could stop the group"];
  if (group.manual_failover) return ["warn", "Serving, but a failover needs an operator"];
  const failures = group.spare_members === 1 ? "a failure" : `${group.spare_members} failures`;
  const tone = group.members.every((each) => toneOf(each, group) === "good") ? "good" : "warn";
  return [tone, `The group can survive ${failures}`];
}

function judge(status) {
  const {group, member} = status;
  if (!group || status.stuck)
    return {tone: "bad", title: `Member ${member} is not serving: ${status.not_ready}`,
            survives: "It cannot tell how the group is. Open another member's page."};
  const [tone, title] = headline(status);
  const fullness = group.data_limit ? group.data_size / group.data_limit : 0;
  const advice = [
    group.advice,
    group.primary && status.not_ready && `this member is not ready: ${status.not_ready}`,
    status.shedding && "this member is overloaded, and refuses the excess",
    fullness >= NEARLY_FULL && `the data is at ${Math.round(100 * fullness)}% of --max-data`,
  ].filter(Boolean).map(sentence).join(" ");
  return {tone: advice && tone === "good" ? "warn" : tone, title,
          survives: `It survives ${group.survives}.`, advice};
}

function drawVerdict({tone, title, survives, advice = ""}) {
  find("#verdict").className = tone;
  write("#verdict h2", title);
  write("#survives", survives);
  write("#advice", advice);
  document.title = tone === "good" ? "holdfast" : `${title} · holdfast`;
}

// ---- The group ----

const knowsLag = (group) => group.seen_by === group.primary;

function toneOf(member, group) {
  if (member.role === "down") return "bad";
  const isLate = knowsLag(group) && member.lag_ms >= LATE_MS;
  return member.role === "joining" || member.trouble || isLate ? "warn" : "good";
}

function lagOf(member, group) {
  if (member.role === "primary") return "takes every write";
  if (member.role === "down") return "does not answer";
  if (!knowsLag(group)) return "lag unknown";
  return `lag ${member.lag_ms === 0 ? "0 ms" : duration(member.lag_ms * 1000)}`;
}

function memberBox(member, group) {
  const box = element("li", `member ${toneOf(member, group)}`,
    element("span", "id", member.id), element("span", "role", member.role),
    element("p", "address", member.address), element("p", "lag", lagOf(member, group)),
    element("p", "trouble", member.trouble ?? ""));
  box.dataset.member = member.id;
  return box;
}

function wire(from, to) {
  const origin = find("#members").getBoundingClientRect();
  const [a, b] = [from, to].map((box) => box.getBoundingClientRect());
  const [x1, x2] = [a, b].map((box) => box.left + box.width / 2 - origin.left);
  const [y1, y2] = [a.bottom - origin.top, b.top - origin.top];
  const middle = (y1 + y2) / 2;
  return shape("path", {class: to.classList[1], d: `M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}`});
}

function drawGroup({group, keys, clients}) {
  const boxes = (wanted) => group.members.filter(wanted).map((each) => memberBox(each, group));
  const leaders = boxes((member) => member.role === "primary");
  const followers = boxes((member) => member.role !== "primary");
  find("#leader").replaceChildren(...leaders);
  find("#followers").replaceChildren(...followers);
  find("#wires").replaceChildren(...leaders.flatMap((from) => followers.map((to) => wire(from, to))));
  write("#seen-by", `as ${knowsLag(group) ? "the primary" : `member ${group.seen_by}`} sees them`);

  const facts = {
    "Replication": group.async ? "async" : "sync",
    "Failover": group.manual_failover ? "manual" : "auto",
    "Epoch": group.epoch,
    "Keys": count(keys),
    "Data": bytes(group.data_size) + (group.data_limit ? ` of ${bytes(group.data_limit)}` : ""),
    "Clients here": count(clients),
  };
  find("#facts").replaceChildren(...Object.entries(facts).map(([name, value]) =>
    element("div", "", element("dt", "", name), element("dd", "", value))));
}

function drawElections(elections) {
  const row = (...cells) => element("tr", "", ...cells.map((cell) => element("td", "", cell)));
  const change = ({previous, primary}) => previous ? `${previous} → ${primary}` : primary;
  find("#elections tbody").replaceChildren(...elections.map((each) =>
    row(ago(each.age_ms), each.epoch, change(each), sentence(each.cause))));
}

// ---- The charts ----

const CHARTS = [
  {card: "#throughput", format: count, least: 10,
   lines: {reads: "reads here", writes: "writes here", commits: "group's commits"}},
  {card: "#latency", format: duration, least: 1000, zeroIsNone: true,
   lines: {read_p99_us: "reads", write_p99_us: "writes", sync_p99_us: "disk syncs"}},
];
const LINE_CLASSES = ["first", "second", "third"];

function roundUp(number) {
  const power = 10 ** Math.floor(Math.log10(number));
  return [1, 2, 4, 6, 10].find((step) => step * power >= number) * power;
}

function drawLegend(chart, newest) {
  const shown = (value) => value === undefined || (chart.zeroIsNone && value === 0) ? "–" : chart.format(value);
  find(`${chart.card} .legend`).replaceChildren(...Object.entries(chart.lines).map(([field, name], i) =>
    element("li", LINE_CLASSES[i], element("b", "", shown(newest?.[field])), element("span", "", name))));
}

// A gap ends the line. A point by itself is drawn as a dot.
function trace(points) {
  return points.map((point, i) => !point ? "" : points[i - 1] ? `L${point}` : `M${point}h0`).join("");
}

function drawPlot(chart, history, elections) {
  const svg = find(`${chart.card} .chart`);
  const {width, height} = svg.getBoundingClientRect();
  const [left, right, top, bottom] = [52, width - 2, 16, height - 20];
  const fields = Object.keys(chart.lines);
  const span = SPANS_MS.find((ms) => ms >= (history[0]?.age_ms ?? 0)) ?? SPANS_MS.at(-1);
  const samples = history.filter((sample) => sample.age_ms <= span);
  const most = roundUp(Math.max(chart.least, ...samples.flatMap((sample) => fields.map((field) => sample[field]))));
  const x = (age) => right - (right - left) * age / span;
  const y = (value) => bottom - (bottom - top) * value / most;

  const grid = [0, most / 2, most].flatMap((value) => [
    shape("line", {x1: left, x2: right, y1: y(value), y2: y(value)}),
    shape("text", {x: left - 8, y: y(value) + 4, "text-anchor": "end"}, value ? chart.format(value) : "0")]);
  const times = [shape("text", {x: left, y: height - 3}, ago(span)),
                 shape("text", {x: right, y: height - 3, "text-anchor": "end"}, "now")];
  const marks = elections.filter((each) => each.age_ms <= span).flatMap((each) => [
    shape("line", {class: "election", x1: x(each.age_ms), x2: x(each.age_ms), y1: top, y2: bottom}),
    shape("text", {x: x(each.age_ms), y: top - 5, "text-anchor": "middle"}, each.primary)]);
  const lines = fields.map((field, i) => shape("path", {class: LINE_CLASSES[i], d: trace(samples.map((sample) =>
    chart.zeroIsNone && sample[field] === 0 ? null : [x(sample.age_ms), y(sample[field])]))}));
  svg.replaceChildren(...grid, ...times, ...marks, ...lines.reverse());
}

// ---- Polling ----

function draw(status) {
  write("#identity", `group ${status.name} · member ${status.member} · release ${status.release}`);
  drawVerdict(judge(status));
  find("main").classList.toggle("stale", !status.group || status.stuck);
  if (!status.group) return;
  drawGroup(status);
  drawElections(status.elections);
  for (const chart of CHARTS) {
    drawLegend(chart, status.history.at(-1));
    drawPlot(chart, status.history, status.elections);
  }
}

function drawSilence() {
  drawVerdict({tone: "bad", title: "This member does not answer",
               survives: "What is below is out of date. Open another member's page."});
  find("main").classList.add("stale");
}

function poll() {
  fetch("status.json", {signal: AbortSignal.timeout(PATIENCE_MS)})
    .then((response) => response.json())
    .then(draw, drawSilence)
    .finally(() => setTimeout(poll, POLL_MS));
}

poll();
