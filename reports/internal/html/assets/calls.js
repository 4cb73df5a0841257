// The call paths: a chart of boxes, and a table with each call's spread over ranks.
"use strict";

/**
 * @typedef {object} CallRow
 * @property {number} index The path, or -1 in a row that adds up several.
 * @property {Sum} sum
 * @property {number} weight Its time, or that of the calls inside where it did not return.
 * @property {CallRow[]} children
 * @property {Map<number, number>} byGroup The time of each group of ranks, whichever ranks are chosen.
 * @property {Spread} [spread]
 */

/** @type {Table<CallRow>} */
const callTable = new Table("call-table");

/** @param {View} view */
function showCalls(view) {
  const roots = callTree(view);
  drawBoxes(view, roots);
  const whole = sumOf(roots, (row) => row.weight);
  const chosen = view.chosen.call?.[0] ?? -1;
  callTable.show({
    rows: roots,
    columns: [...callColumns(view, whole), ...(view.rankCount > 1 ? spreadColumns(view) : [])],
    total: (rows) => ({
      index: -1, sum: Sum.of(rows), weight: sumOf(rows, (row) => row.weight), children: [], byGroup: new Map(),
    }),
    tree: {
      key: (row) => row.index,
      children: (row) => row.children,
      startsOpen: ({ index, children }) =>
        children[0].weight >= whole / 50 || (index < chosen && chosen < view.run.paths[index].end),
    },
  });
}

/**
 * @param {View} view
 * @returns {CallRow[]} The outermost calls. Siblings have the longest first.
 */
function callTree(view) {
  const { paths } = view.run;
  /** @type {CallRow[]} */
  const rows = paths.map((_, index) => ({ index, sum: new Sum(), weight: 0, children: [], byGroup: new Map() }));
  for (const cell of view.select("call", "ranks")) {
    if (cell.path < 0) continue;
    const { sum, byGroup } = rows[cell.path];
    byGroup.set(cell.group, (byGroup.get(cell.group) ?? 0) + cell.time);
    if (!view.chosen.ranks || view.isChosen("ranks", cell.group)) sum.addCalls(cell);
  }
  /** @type {CallRow[]} */
  const roots = [];
  const byWeight = (/** @type {CallRow} */ a, /** @type {CallRow} */ b) => b.weight - a.weight || a.index - b.index;
  for (const row of rows.reverse()) {
    if (row.sum.calls === 0 && row.children.length === 0) continue;
    const { parent, spread } = paths[row.index];
    row.children.sort(byWeight);
    row.weight = Math.max(row.sum.time, sumOf(row.children, (child) => child.weight));
    row.spread = (view.isNarrowed("call", "ranks") ? null : spread) ?? spreadOf(view, row.byGroup);
    (parent < 0 ? roots : rows[paths.length - 1 - parent].children).push(row);
  }
  return roots.sort(byWeight);
}

/**
 * A rank without such a call counts as 0, and the ranks of a group count with their mean.
 * @param {View} view
 * @param {Map<number, number>} byGroup
 * @returns {Spread | undefined}
 */
function spreadOf({ run, rankCount }, byGroup) {
  if (byGroup.size === 0) return undefined;
  const means = [...byGroup].map(([group, time]) => ({ group, time: time / run.groups[group].count }));
  const slowest = largest(means, ({ time }) => time);
  return {
    min: means.length < run.groups.length ? 0 : largest(means, ({ time }) => -time).time,
    mean: Math.floor(sumOf([...byGroup.values()], (time) => time) / rankCount),
    max: slowest.time,
    slowest: slowest.group,
    ofMeans: run.groups.length < rankCount,
  };
}

/**
 * @param {View} view
 * @param {number} whole
 * @returns {Column<CallRow>[]}
 */
function callColumns(view, whole) {
  const { paths } = view.run;
  const time = (/** @type {CallRow} */ { index, sum }) => {
    if (sum.calls === 0) return "";
    if (paths[index]?.untimed && sum.time === 0) return "not timed";
    return timeBar(sum.time, sum.estimated, whole);
  };
  return [
    {
      title: "Call",
      isText: true,
      value: ({ index }) => paths[index].name,
      show: ({ index }) => view.chooser("table", "call", index, ...legend([[paths[index].layer, paths[index].name]])),
    },
    { title: "Time", help: "With the traced calls inside", value: (row) => row.weight, show: time },
    sumColumn("Self", (sum) => sum.self, format.duration, { help: "Without the traced calls inside" }),
    callsColumn,
    sumColumn("Failed", (sum) => sum.errors, format.count),
    bytesColumn,
    sumColumn("Longest call", (sum) => sum.longest, format.duration, { help: "The longest single call" }),
  ];
}

/**
 * @param {View} view
 * @returns {Column<CallRow>[]}
 */
function spreadColumns(view) {
  /** @type {(title: string, figure: "min" | "mean" | "max") => Column<CallRow>} */
  const column = (title, figure) => ({
    title,
    help: "The time of one rank, over all ranks",
    value: ({ spread }) => spread?.[figure] ?? 0,
    show: ({ spread, sum }) => {
      const estimated = sum.estimated || (figure !== "mean" && Boolean(spread?.ofMeans));
      return spread?.max ? format.mark(estimated, format.duration(spread[figure])) : "";
    },
  });
  const slowest = (/** @type {CallRow} */ { index, spread, byGroup }) => {
    if (!spread?.max) return "";
    const name = view.run.groups[spread.slowest].name;
    const rank = spread.max > spread.min ? view.chooser(`call ${index}`, "ranks", spread.slowest, name) : "";
    return element("span", { class: "spread" }, rank, sparkline(view, byGroup));
  };
  return [
    column("Rank min", "min"),
    column("Rank mean", "mean"),
    column("Rank max", "max"),
    { title: "Slowest rank", value: ({ spread }) => spread?.slowest ?? -1, show: slowest },
  ];
}

/**
 * A tiny chart of a call's time on each rank, or on the slowest of several neighbours.
 * @param {View} view
 * @param {Map<number, number>} byGroup
 */
function sparkline({ run: { groups } }, byGroup) {
  const heights = new Array(Math.min(groups.length, 16)).fill(0);
  for (const [group, time] of byGroup) {
    const bar = Math.floor((group * heights.length) / groups.length);
    heights[bar] = Math.max(heights[bar], time / groups[group].count);
  }
  const most = Math.max(...heights);
  const bars = heights.map((height) => element("i", { style: `height:${(100 * height) / most}%` }));
  return element("span", { class: "sparkline", "aria-hidden": "true" }, ...bars);
}

/**
 * Draws each call above the calls that it made. The chosen call takes the whole width.
 * @param {View} view
 * @param {CallRow[]} roots
 */
function drawBoxes(view, roots) {
  const { paths } = view.run;
  const chosen = view.chosen.call?.[0] ?? -1;
  /** @type {{row: CallRow, left: number, width: number}[][]} */
  const levels = [];
  /** @type {(siblings: CallRow[], depth: number, left: number, scale: number) => void} */
  const lay = (siblings, depth, left, scale) => {
    const zoomed = siblings.find(({ index }) => index <= chosen && chosen < paths[index].end);
    if (zoomed) [siblings, scale] = [[zoomed], 100 / zoomed.weight];
    for (const row of siblings) {
      const width = row.weight * scale;
      // The first call inside another is drawn however short it is, as its label has room beside it.
      if (!(width >= 0.2 || (width > 0 && row === siblings[0]))) break;
      (levels[depth] ??= []).push({ row, left, width });
      lay(row.children, depth + 1, left, scale);
      left += width;
    }
  };
  lay(roots, 0, 0, 100 / sumOf(roots, (row) => row.weight));

  const readout = element("p", { class: "readout" });
  const lines = levels.map((boxes) => {
    const buttons = boxes.map(({ row: { index, sum, weight }, left, width }, i) => {
      const { name, layer } = paths[index];
      // A label runs on past a narrow box, up to the next box.
      const room = (boxes[i + 1]?.left ?? 100) - left;
      const pixels = (room / 100) * byId("boxes").clientWidth;
      const time = format.mark(sum.estimated, format.duration(weight));
      // What tells MPI-IO calls apart is at the end of their names.
      const label = `${pixels < 8 * name.length + 60 ? name.replace("MPI_File_", "") : name} ${time}`;
      const box = view.chooser("box", "call", index, element("span", {}, pixels < 36 ? "" : label));
      box.className = "box";
      box.style.cssText = `left:${left}%;width:${room}%;--fill:${(100 * width) / room}%;--key:var(--${layer})`;
      const figures = `${view.pathName(index)}: ${time} in ${format.plural(sum.calls, "finished call")}`;
      box.setAttribute("aria-label", figures);
      for (const event of ["pointerenter", "focus"]) box.addEventListener(event, () => (readout.textContent = figures));
      return box;
    });
    return element("div", { class: "level" }, ...buttons);
  });
  byId("boxes").replaceChildren(...lines, readout);
}
