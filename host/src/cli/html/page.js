// Draws the report from the JSON that `data.rs` makes. Text goes only into text nodes.
/* global document, window */

/**
 * @typedef {[number, number, number]} Colour
 * @typedef {{svg: string | null, legend: [string, Colour, string][]}} Chart
 * @typedef {number | null} Time
 * @typedef {[string, string, string, [number, number, number], [Time, Time, Time]]} Job
 * @typedef {{step: string, plugin: string | null, message: string, advice: string}} Cause
 * @typedef {{plugin: string, hook: string, message: string, count: number}} Fault
 * @typedef {[id: string, healthy: boolean, holders: number[]]} Device
 * @typedef {{name: string, usable: boolean, pods: number, cpu: number, memory: number,
 *   groups: Device[][]}} Machine
 * @typedef {{at: number, racks: Record<string, Machine[]>,
 *   holders: {name: string, queue: string | null}[]}} Floor
 * @typedef {{policy: string, usage: Chart, shares: Chart, load: Chart, jobs: Job[],
 *   waiting: [Cause, string[]][], faults: Fault[], floors: Floor[]}} Run
 * @typedef {{title: string, rows: [string, string[]][]}} Section
 * @typedef {Node | string} Content
 */

/**
 * @type {{inputs: string[], skipped: string, horizon: number, sections: Section[],
 *   queues: [string, Colour][], runs: Run[], changed: string[][]}}
 */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const compared = data.runs.length > 1;
const sides = compared ? ["A", "B"] : [""];
const queueColours = new Map(data.queues);
const PAGE_ROWS = 20;
const ROUND_TIMES = [1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 14400, 43200];
const RACK_ROWS = 32;
/** With more nodes than this, the map leaves out their names. */
const MOST_NAMED = 200;

/** @param {string} tag A name, then any classes, each after a dot. @param {Content[]} content */
function make(tag, ...content) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length > 0) element.className = classes.join(" ");
  element.append(...content);
  return element;
}

/** @param {string} tag @param {Colour | undefined} colour */
function painted(tag, colour) {
  const element = make(tag);
  if (colour) element.style.backgroundColor = `rgb(${colour.join(" ")})`;
  return element;
}

const digits = new Intl.NumberFormat("en");

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${digits.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The two largest units of a time, such as `1h 30m`. @param {number} seconds */
function span(seconds) {
  const amounts = [seconds / 3600, (seconds / 60) % 60, seconds % 60];
  const parts = amounts.map((amount, at) => (amount >= 1 ? Math.floor(amount) + "hms"[at] : ""));
  return parts.filter(Boolean).slice(0, 2).join(" ") || "0s";
}

/** @param {string} id @param {string} title @param {Content[]} content */
function section(id, title, ...content) {
  return Object.assign(make("section", make("h2", title), ...content), { id });
}

/** @param {Content[]} cells @param {string} tag */
const row = (cells, tag = "td") => make("tr", ...cells.map((cell) => make(tag, cell)));

/** @param {string} placeholder @param {(word: string) => void} search */
function searchBox(placeholder, search) {
  const box = Object.assign(document.createElement("input"), { type: "search", placeholder });
  box.ariaLabel = placeholder;
  box.oninput = () => search(box.value.trim().toLowerCase());
  return box;
}

/** @param {string} text @param {string} word */
const has = (text, word) => text.toLowerCase().includes(word);

/** Buttons that choose a view. @param {string[]} labels @param {(at: number) => Content} view */
function tabs(labels, view) {
  if (labels.length === 1) return view(0);
  const shown = make("div.view");
  const buttons = labels.map((label) => make("button", label));
  const choose = (/** @type {number} */ chosen) => {
    buttons.forEach((button, at) => (button.ariaPressed = String(at === chosen)));
    shown.replaceChildren(view(chosen));
  };
  buttons.forEach((button, at) => (button.onclick = () => choose(at)));
  choose(0);
  return make("div.view", make("nav", ...buttons), shown);
}

/** @param {(run: Run) => Content} view */
function perRun(view) {
  return tabs(
    sides.map((side) => `Run ${side}`),
    (at) => view(data.runs[at]),
  );
}

/**
 * A table of any length, of which one page is drawn at a time.
 * @template T
 * @param {T[]} items
 * @param {Content[]} headings
 * @param {(item: T) => Content[]} cells
 * @param {(item: T) => string} text What a search looks through.
 */
function paged(items, headings, cells, text) {
  let [found, first] = [items, 0];
  const [body, status] = [make("tbody"), make("span.note")];
  const [back, next] = ["Previous", "Next"].map((label) => make("button", label));
  const show = (/** @type {number} */ from) => {
    first = from;
    const page = found.slice(first, first + PAGE_ROWS);
    body.replaceChildren(...page.map((item) => row(cells(item))));
    const [start, end, all] = [first + 1, first + page.length, found.length].map(digits.format);
    status.textContent = page.length > 0 ? `${start} to ${end} of ${all}` : "Nothing matches.";
    back.toggleAttribute("disabled", first === 0);
    next.toggleAttribute("disabled", first + PAGE_ROWS >= found.length);
  };
  back.onclick = () => show(first - PAGE_ROWS);
  next.onclick = () => show(first + PAGE_ROWS);
  const box = searchBox("Search", (word) => {
    found = items.filter((item) => has(text(item), word));
    show(0);
  });
  show(0);
  const table = make("table.rows", make("thead", row(headings, "th")), body);
  return make(
    "div.view",
    items.length > PAGE_ROWS ? make("nav", box, back, next, status) : "",
    table,
  );
}

/** An entry of a legend. @param {Content[]} content */
const key = (...content) => make("span", ...content);

function queueKeys() {
  const own = data.queues.map(([name, colour]) => key(painted("i", colour), name));
  return [...own, key(make("i"), "others")];
}

/** @param {Section} figures */
function card({ title, rows }) {
  const body = rows.map(([label, cells]) => {
    const line = row([label, ...cells]);
    line.classList.toggle("differs", new Set(cells).size > 1);
    return line;
  });
  const head = make("thead", row([title, ...sides], "th"));
  return make("div.card", make("table", head, make("tbody", ...body)));
}

/** @param {string} title @param {Chart} chart */
function figure(title, { svg, legend }) {
  const keys = legend.map(([name, colour, last]) =>
    key(painted("i", colour), name, svg ? "" : make("b", ` ${last}`)),
  );
  const image = Object.assign(document.createElement("img"), { alt: title });
  if (svg) image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  return make("figure.card", make("h3", title), svg ? image : "", make("div.legend", ...keys));
}

function charts() {
  /** @type {[string, "usage" | "shares" | "load"][]} */
  const kinds = [
    ["Resources requested", "usage"],
    ["Queue shares", "shares"],
    ["Jobs", "load"],
  ];
  const figures = kinds.flatMap(([title, kind]) =>
    data.runs.map((run, at) => figure(compared ? `${title} in ${sides[at]}` : title, run[kind])),
  );
  const note = "A queue's share is that of the resource it holds most of. The largest are drawn.";
  return [make(compared ? "div.pairs" : "div.cards", ...figures), make("p.note", note)];
}

/** @param {Job} job */
function waitOf([, , , , [came, started, ended]]) {
  return came === null ? 0 : (started ?? ended ?? data.horizon) - came;
}

/** How far along the timeline a time is. @param {number} time */
const along = (time) => `${100 * Math.min(time / (data.horizon * 1.02 || 1), 1)}%`;

function axis() {
  let step = ROUND_TIMES.find((time) => time * 6 > data.horizon) ?? 86400;
  while (step * 6 <= data.horizon) step *= 2;
  const ticks = make("div.axis");
  for (let time = 0; time < data.horizon * 0.93; time += step) {
    ticks.appendChild(make("span", span(time))).style.left = along(time);
  }
  return ticks;
}

/** @param {Job} job */
function track([, queue, , , [came, started, ended]]) {
  const end = ended ?? Infinity;
  /** @param {HTMLElement} element @param {Time} from @param {number} to */
  const bar = (element, from, to) => {
    if (from === null || to <= from) return "";
    element.style.left = along(from);
    element.style.width = `calc(${along(to)} - ${along(from)})`;
    return element;
  };
  const running = bar(painted("i", queueColours.get(queue)), started, end);
  const element = make("div.track", bar(make("i.waits"), came, started ?? end), running);
  const times = Object.entries({ submitted: came, started, ended });
  const known = times.flatMap(([event, time]) => (time === null ? [] : `${event} ${span(time)}`));
  element.title = known.join(", ");
  return element;
}

/** @param {Run} run */
function timeline({ jobs }) {
  if (jobs.length === 0) return make("p", "There are no jobs.");
  const cells = (/** @type {Job} */ job) => {
    const [name, queue, phase, [pods, gpus, evicted]] = job;
    const size = counted(pods, "pod") + (gpus > 0 ? `, ${counted(gpus, "GPU")}` : "");
    const state = evicted > 0 ? `${phase}, ${evicted} evicted` : phase;
    return [name, queue, size, state, span(waitOf(job)), track(job)];
  };
  const headings = ["Job", "Queue", "Size", "Phase", "Waited", axis()];
  return tabs(["By arrival", "Longest wait first"], (at) => {
    const sorted = at === 0 ? jobs : [...jobs].sort((a, b) => waitOf(b) - waitOf(a));
    return paged(sorted, headings, cells, (job) => job.slice(0, 3).join(" "));
  });
}

/** @param {Run} run */
function waiting(run) {
  if (run.waiting.length === 0) return make("p", "No job waits when the run ends.");
  const cells = (/** @type {[Cause, string[]]} */ [cause, jobs]) => {
    const rest =
      jobs.length > 3 ? make("p.note", `and ${digits.format(jobs.length - 3)} more`) : "";
    return [
      make("div.names", ...jobs.slice(0, 3).map((name) => make("p", name)), rest),
      cause.plugin ? `${cause.step}, by ${cause.plugin}` : cause.step,
      make("div.prose", make("p", cause.message), make("p.note", cause.advice)),
    ];
  };
  const headings = ["Jobs", "Held at", "Why the first waits, and what would let it start"];
  return paged(run.waiting, headings, cells, ([cause, jobs]) => [cause.message, ...jobs].join(" "));
}

/** @param {Floor} floor @param {Machine} node */
function describe(floor, node) {
  const devices = node.groups.flat().map(([id, healthy, holders], at) => {
    const names = holders.map((holder) => floor.holders[holder].name).join(", ");
    return `${id || at}: ${names || "free"}${healthy ? "" : " (unhealthy)"}`;
  });
  const use = `${counted(node.pods, "pod")}, cpu ${node.cpu}%, memory ${node.memory}%`;
  return [node.name + (node.usable ? "" : " (cordoned or unready)"), use, ...devices].join("\n");
}

/** @param {Floor} floor @param {Machine} node @param {boolean} named */
function machine(floor, node, named) {
  const cell = (/** @type {Device} */ [, healthy, holders]) => {
    if (!healthy) return make("i.unhealthy");
    if (holders.length === 0) return make("i.free");
    const colour = queueColours.get(floor.holders[holders[0]].queue ?? "");
    return painted(holders.length > 1 ? "i.shared" : "i", colour);
  };
  const meter = make("span.meter");
  meter.style.setProperty("--cpu", `${node.cpu}%`);
  meter.style.setProperty("--memory", `${node.memory}%`);
  const groups = node.groups.map((group) => make("span.group", ...group.map(cell)));
  const name = named ? make("span.name", node.name) : "";
  const element = make(node.usable ? "div.node" : "div.node.closed", name, meter, ...groups);
  element.onpointerenter = () => (element.title = describe(floor, node));
  return element;
}

/** @param {Floor} floor */
function map(floor) {
  const [racks, status] = [make("div"), make("span.note")];
  // A rack is filled when it comes into view, so the first screen costs the same at any size.
  /** @type {Map<Element, () => void>} */
  const fillers = new Map();
  const observer = new window.IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && fillers.get(entry.target)?.()),
    { root: racks, rootMargin: "400px" },
  );
  const show = (/** @type {string} */ word) => {
    const holds = floor.holders.map(({ name, queue }) => has(`${name} ${queue ?? ""}`, word));
    const matches = (/** @type {Machine} */ node) =>
      has(node.name, word) ||
      node.groups.flat().some((device) => device[2].some((at) => holds[at]));
    const found = Object.entries(floor.racks)
      .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
      .map(([name, nodes]) => ({ name, nodes: has(name, word) ? nodes : nodes.filter(matches) }));
    const count = found.reduce((sum, { nodes }) => sum + nodes.length, 0);
    const named = count <= MOST_NAMED;
    observer.disconnect();
    fillers.clear();
    racks.className = named ? "racks named" : "racks";
    racks.replaceChildren();
    for (const { name, nodes } of found) {
      for (let first = 0; first < nodes.length; first += RACK_ROWS) {
        const own = nodes.slice(first, first + RACK_ROWS);
        const rack = make(
          "div.rack",
          Object.assign(make("h4", name.split(" > ").at(-1) || "No rack"), { title: name }),
        );
        rack.style.setProperty("--rows", String(own.length));
        fillers.set(rack, () => {
          fillers.delete(rack);
          rack.append(...own.map((node) => machine(floor, node, named)));
        });
        racks.append(rack);
        observer.observe(rack);
      }
    }
    status.textContent = `${counted(count, "node")}. Point at one for its devices and jobs.`;
  };
  show("");
  const keys = [
    ...queueKeys(),
    ...["shared", "free", "unhealthy"].map((state) => key(make(`i.${state}`), state)),
    key(make("span.meter"), "cpu (top) and memory"),
  ];
  const box = searchBox("Rack, node, job or queue", show);
  return make("div.view", make("nav", box, status), racks, make("div.legend", ...keys));
}

/** @param {Run} run */
function maps({ floors }) {
  const label = (/** @type {Floor} */ floor, /** @type {number} */ at) =>
    `${at === floors.length - 1 ? "At the end" : "At the busiest"}, ${span(floor.at)}`;
  return tabs(floors.map(label), (at) => map(floors[at]));
}

function faults() {
  const rows = data.runs.flatMap((run, at) =>
    run.faults.map((fault) => [
      `${fault.plugin}${compared ? ` in ${sides[at]}` : ""}`,
      fault.hook,
      digits.format(fault.count),
      fault.message,
    ]),
  );
  const headings = ["Plugin", "Hook", "Times", "Fault"];
  return rows.length > 0 ? section("faults", "Plugin faults", texts(rows, headings)) : "";
}

/** @param {string[][]} rows @param {string[]} headings */
function texts(rows, headings) {
  return paged(
    rows,
    headings,
    (cells) => cells,
    (cells) => cells.join(" "),
  );
}

function changes() {
  const title = `${counted(data.changed.length, "job")} changed in B`;
  const table = data.changed.length > 0 ? texts(data.changed, ["Job", "Change", "A", "B"]) : "";
  return section("changes", title, table);
}

const facts = [
  ["Input", data.inputs.join(", ") || "the example"],
  ...(data.skipped ? [["Skipped", data.skipped]] : []),
  ...data.runs.map((run, at) => [sides[at] || "Policy", run.policy]),
];
document
  .querySelector("main")
  ?.append(
    make("h1", compared ? "Scoria comparison" : "Scoria simulation"),
    make("p.facts", ...facts.map(([label, value]) => make("span", make("b", label), value))),
    section("charts", data.horizon > 0 ? "Over time" : "Use", ...charts()),
    section("figures", "Figures", make("div.figures", ...data.sections.map(card))),
    faults(),
    compared ? changes() : "",
    section(
      "timeline",
      "Timeline of jobs",
      perRun(timeline),
      make("div.legend", key(make("i.waits"), "waits"), ...queueKeys()),
    ),
    section("map", "Racks, nodes and devices", perRun(maps)),
    section("waiting", "Waiting jobs", perRun(waiting)),
  );
