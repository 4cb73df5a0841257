// The page of one run. report.html leaves out the sections that the run has nothing for.
"use strict";

/** @type {[colour: string, label: string][]} In the order of a cell's causes, between the kernel and the rest. */
const causeLabels = [
  ["posix", "storage (system calls)"], ["stalled", "locks"], ["message", "waiting for other ranks"],
  ["filters", "filters such as compression"], ["mpiio", "converting values"], ["netcdf", "building selections"],
  ["stdio", "formatting or parsing text"], ["hdf5", "work in the libraries"],
];

/** @param {View} view */
function showChoice(view) {
  const { run, chosen } = view;
  const labels = {
    ranks: () => rankLabel(joinRanges(view.groups)),
    place: (/** @type {number} */ index) => `${run.places[index].kind} ${view.placeNames[index]}`,
    finding: (/** @type {number} */ index) => `finding: ${run.findings[index]}`,
    call: (/** @type {number} */ index) => view.pathName(index),
  };
  const chips = /** @type {[Dimension, [number, number]][]} */ (Object.entries(chosen)).map(([dimension, range]) => {
    const label = labels[dimension](range[0]);
    const attributes = { class: "chip", title: label, "aria-label": `Drop the choice of ${label}` };
    return button(`drop ${dimension}`, () => view.choose(dimension, ...range), attributes, element("span", {}, label));
  });
  byId("choice").classList.toggle("narrowed", chips.length > 0);
  if (chips.length === 0) {
    byId("choice").replaceChildren("Click a finding, call, rank, folder, file or dataset to narrow the page to it.");
  } else {
    const cells = view.select();
    const { estimated, time, calls } = view.total(cells);
    const outside = view.total(cells.filter((cell) => cell.group < 0)).usedTime;
    let figures = format.mark(estimated, `${format.duration(time)} in ${format.plural(calls, "call")}`);
    if (outside > 0) figures += `, and ${format.duration(outside)} in programs that are not ranks`;
    const clear = button("drop all", () => (location.hash = "all"), { class: "link" }, "Show all");
    byId("choice").replaceChildren("Only", ...chips, element("strong", {}, figures), clear);
  }
}

const findingButtons = [...document.querySelectorAll("#findings button")];

/** @param {View} view */
function showFindings(view) {
  const present = view.select("finding").reduce((set, cell) => set | cell.findings, 0);
  findingButtons.forEach((control, i) => {
    control.setAttribute("aria-pressed", `${view.isChosen("finding", i)}`);
    control.parentElement?.classList.toggle("elsewhere", view.isNarrowed("finding") && !((present >> i) & 1));
  });
}

/** @param {View} view */
function showSplit(view) {
  const cells = view.select().filter((cell) => cell.path >= 0);
  const sum = view.total(cells);
  /** @type {Record<string, number>} */
  const byLayer = {};
  const byCause = causeLabels.map(() => 0);
  for (const { path, self, causes } of cells) {
    const { inIO, layer, isSystemCall } = view.run.paths[path];
    if (!inIO) continue;
    byLayer[layer] = (byLayer[layer] ?? 0) + self;
    causes?.forEach((time, i) => (byCause[i + 1] += time));
    byCause[isSystemCall ? 0 : byCause.length - 1] += self - sumOf(causes ?? [], (time) => time);
  }
  const other = byCause.slice(3, -1).some(Boolean) ? "other " : "";
  const wall = (/** @type {"io" | "mpi" | "compute"} */ part) => sumOf(view.groups, (group) => group[part]);
  /** @type {(title: string, estimated: boolean, parts: [colour: string, label: string, time: number][]) => Node[]} */
  const bar = (title, estimated, allParts) => {
    const parts = allParts.filter(([, , time]) => time > 0);
    const whole = sumOf(parts, ([, , time]) => time);
    if (whole === 0) return [];
    const pieces = parts.map(([name, , time]) => element("i", { style: `flex:${time / whole};--key:var(--${name})` }));
    const figure = (/** @type {number} */ time) =>
      `${format.mark(estimated, format.duration(time))} (${format.percent(time, whole)})`;
    const keys = legend(parts.map(([name, label, time]) => [name, `${label} ${figure(time)}`]));
    const drawing = element("div", { class: "bar" }, ...pieces);
    return [element("dt", {}, title), element("dd", {}, drawing, element("div", { class: "legend" }, ...keys))];
  };
  const isNoIO = view.chosen.call && !view.run.paths[view.chosen.call[0]].inIO && Object.keys(byLayer).length === 0;
  byId("split").replaceChildren(
    ...(isNoIO ? [element("dt", {}, "I/O"), element("dd", {}, "The chosen call did none.")] : []),
    ...(view.isNarrowed("ranks") ? [] : bar("Wall time", view.run.estimated, [
      ["io", "I/O", wall("io")], ["message", "MPI", wall("mpi")], ["compute", "compute", wall("compute")],
    ])),
    ...bar("I/O by kind", sum.estimated, kinds.map((kind) => [kind, kindLabels[kind], sum[`${kind}Time`]])),
    ...(view.run.seesKernel ? bar("I/O by cause", sum.estimated, causeLabels.map(
      ([name, label], i) => [name, (name === "hdf5" ? other : "") + label, byCause[i]],
    )) : []),
    ...bar("I/O by layer", sum.estimated, view.run.layers.map(({ name, label }) => [name, label, byLayer[name] ?? 0])),
  );
}

/**
 * @param {View} view
 * @param {Chart} bandwidth
 * @param {Chart} activity
 */
function showTimeline(view, bandwidth, activity) {
  const ranks = joinRanges(view.groups);
  const timeline = { ...view.run.timeline, bands: view.run.timeline.bands.filter((band) => overlap(band, ranks)) };
  const shown = joinRanges(timeline.bands);
  const notes = shown.count > ranks.count ? [`These charts add up ${rankLabel(shown)}.`] : [];
  if (view.isNarrowed("ranks")) {
    const cells = view.select().filter((cell) => cell.last > 0 && cell.group >= 0);
    timeline.bands = markChosen(view, timeline, cells);
    if (cells.length > 0) {
      const span = [largest(cells, (cell) => -cell.first).first, largest(cells, (cell) => cell.last).last];
      notes.push(`The chosen calls ran from ${span.map(format.duration).join(" to ")}.`);
    }
    notes.push("Faint columns have none of them. The others include any other I/O of the rank at that time.");
  }
  byId("timeline-note").textContent = notes.join(" ");
  byId("timeline-legend").replaceChildren(...activityLegend([timeline]));
  drawBandwidth(bandwidth, timeline);
  drawActivity(activity, timeline, (range) => view.chooseRanks(range));
}

/**
 * A profile has a timeline for each rank, and not for each file or call. So a band keeps its bins from the first to
 * the last call of each cell.
 * @param {View} view
 * @param {Timeline} timeline
 * @param {Cell[]} cells
 * @returns {Band[]}
 */
function markChosen(view, { bands, bins, binWidth }, cells) {
  const marks = bands.map(() => new Uint8Array(bins));
  const marksOfGroup = view.run.groups.map((group) => marks.filter((_, i) => overlap(bands[i], group)));
  for (const { group, first, last } of cells) {
    const [from, to] = [Math.max(Math.floor(first / binWidth), 0), Math.floor(last / binWidth) + 1];
    for (const marked of marksOfGroup[group]) marked.fill(1, from, to);
  }
  /** @type {Bin} */
  const empty = [0, 0, 0, 0, 0];
  return bands.map((band, b) => ({ ...band, chosen: band.bins.map((bin, i) => (marks[b][i] ? bin : empty)) }));
}

/**
 * @param {View} view
 * @param {Chart} sizes
 * @param {Chart} latencies
 */
function showHistograms(view, sizes, latencies) {
  const cells = view.select().filter((cell) => cell.histograms && cell.path >= 0);
  const layers = view.run.layers
    .map((layer) => ({ ...layer, cells: cells.filter((cell) => view.run.paths[cell.path].layer === layer.name) }))
    .filter(({ cells }) => cells.length > 0);
  const keys = legend(layers.map(({ name, label }) => [name, label]));
  byId("histogram-legend").replaceChildren(...(keys.length > 0 ? keys : ["These calls read and wrote nothing."]));
  const estimated = cells.some((cell) => cell.estimated);
  /** @type {(chart: Chart, which: 0 | 1, title: string, slots: string[]) => void} */
  const draw = (chart, which, title, slots) => {
    const counts = layers.map(({ cells }) => slots.map((_, i) => sumOf(cells, (c) => c.histograms?.[which][i] ?? 0)));
    // With the unit beneath the number, every slot has room for its label on a phone.
    const ticks = slots.map((slot) => (slot.startsWith("≤") ? slot.slice(2).replace(" ", "\n") : "over"));
    chart.show({
      columns: slots.length,
      option: {
        xAxis: categoryAxis(title, ticks, { interval: 0, hideOverlap: false, fontSize: 10, lineHeight: 12, margin: 4 }),
        yAxis: valueAxis((count) => count.toLocaleString("en", { notation: "compact" })),
        series: layers.map(({ name }, i) => ({
          type: "bar", silent: true, color: colour(name), barMinHeight: 2,
          data: counts[i].map((count) => count || "-"),
        })),
      },
      describe: (slot) => {
        const count = (/** @type {number} */ i) => format.mark(estimated, format.count(counts[i][slot]));
        return `${slots[slot]}: ${layers.map(({ label }, i) => `${label} ${count(i)}`).join(", ")}`;
      },
    });
  };
  draw(sizes, 0, "size, up to", view.run.sizeSlots);
  draw(latencies, 1, "time, up to", view.run.latencySlots);
}

async function startReport() {
  const view = new View(/** @type {Report} */ (await unpackData()));
  /** @type {Record<string, (view: View, ...charts: Chart[]) => void>} */
  const sections = {
    findings: showFindings, choice: showChoice, time: showSplit, calls: showCalls, ranks: showRanks,
    timeline: showTimeline, files: showFiles, datasets: showDatasets, targets: showTargets,
    histograms: showHistograms, messages: showMessages,
  };
  const draws = Object.entries(sections).filter(([id]) => byId(id)).map(([id, show]) => {
    const charts = [...byId(id).querySelectorAll(".chart")].map((chart) => new Chart(chart.id));
    const draw = () => show(view, ...charts);
    byId(id).addEventListener("input", draw);
    return draw;
  });
  const drawAll = () => {
    view.readAddress();
    keepingPlace(() => draws.forEach((draw) => draw()));
  };
  findingButtons.forEach((control, i) => control.addEventListener("click", () => view.choose("finding", i)));
  addEventListener("hashchange", drawAll);
  followTheme(drawAll);
}

startReport();
