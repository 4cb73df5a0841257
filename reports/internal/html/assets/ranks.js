// The time of each rank in the chosen calls, and the call that sets the slowest rank apart.
"use strict";

/** @typedef {{index: number, group: RankGroup, sum: Sum}} RankRow */

/** @type {Table<RankRow>} */
const rankTable = new Table("rank-table");
const maxRankBars = 128;

/** @param {RankRow} row */
const timePerRank = ({ sum, group }) => sum.time / group.count;

/** @param {View} view @param {Chart} chart */
function showRanks(view, chart) {
  const cells = view.select("ranks").filter((cell) => cell.group >= 0);
  const rows = view.run.groups.map((group, index) => ({ index, group, sum: new Sum() }));
  for (const cell of cells) view.add(rows[cell.group].sum, cell);
  byId("slowest").replaceChildren(...slowestRank(view, rows, cells));
  drawRankBars(view, chart, rows);
  const search = searchIn("rank-search");
  const number = Number(/** @type {HTMLInputElement} */ (byId("rank-search")).value);
  const found = rows.filter(({ group }) => {
    const [lowest, highest] = group.name.split("–").map(Number);
    return !search || search(`${group.name} ${group.host}`) || (lowest <= number && number <= highest);
  });
  rankTable.show({ rows: found, columns: rankColumns(view, timePerRank(largest(rows, timePerRank))) });
}

/**
 * Names the slowest rank, and the call in which it exceeds the mean by most.
 * @param {View} view
 * @param {RankRow[]} rows
 * @param {Cell[]} cells
 * @returns {(Node | string)[]}
 */
function slowestRank(view, rows, cells) {
  const slowest = largest(rows, timePerRank);
  if (slowest.sum.time === 0) return ["No rank spent time in these calls."];
  const mean = sumOf(rows, (row) => row.sum.time) / view.rankCount;
  const duration = (/** @type {number} */ time) => format.mark(slowest.sum.estimated, format.duration(time));
  if (timePerRank(slowest) <= mean) return [`The ranks took equally long: ${duration(mean)} each.`];

  const excess = view.run.paths.map(({ parent }, index) => ({ index, parent, time: 0 }));
  for (const { path, group, time } of cells.filter((cell) => cell.path >= 0)) {
    excess[path].time += (group === slowest.index ? time / slowest.group.count : 0) - time / view.rankCount;
  }
  // The search starts at the outside: a rank that does the system calls of a collective call is no slower in it.
  let call = largest(excess.filter(({ index }) => view.isMeasured(index)), ({ time }) => time);
  for (const inner of excess) {
    if (inner.parent === call.index && inner.time > call.time / 2) call = inner;
  }
  return [
    "The slowest is ",
    view.chooser("slowest", "ranks", slowest.index, rankLabel(slowest.group)),
    `, with ${duration(timePerRank(slowest))} against a mean of ${duration(mean)}. It differs most in `,
    view.chooser("slowest", "call", call.index, view.pathName(call.index)),
    `, where it took ${duration(call.time)} longer than the mean.`,
  ];
}

/**
 * @param {View} view
 * @param {Chart} chart
 * @param {RankRow[]} rows
 */
function drawRankBars(view, chart, rows) {
  const neighbours = chunks(rows, maxRankBars);
  // The slowest stands for its neighbours, since their mean would hide a straggler.
  const bars = neighbours.map((some) => largest(some, timePerRank));
  const call = view.chosen.call && view.run.paths[view.chosen.call[0]];
  /** @type {{name: string, label: string, time: (sum: Sum) => number}[]} */
  const parts = call
    ? [{ name: call.kind ?? "io", label: `in ${call.name}`, time: (sum) => sum.time }]
    : kinds.map((kind) => ({ name: kind, label: kindLabels[kind], time: (sum) => sum[`${kind}Time`] }));
  const note = neighbours[0].length > 1 ? "Each bar is the slowest of its neighbours." : "";
  byId("rank-legend").replaceChildren(...legend(parts.map(({ name, label }) => [name, label])), note);

  const isFaint = (/** @type {number} */ bar) =>
    view.chosen.ranks && !neighbours[bar].some(({ index }) => view.isChosen("ranks", index));
  chart.show({
    columns: bars.length,
    option: {
      xAxis: categoryAxis("rank", neighbours.map(([{ group }]) => firstRank(group))),
      yAxis: valueAxis(format.duration),
      series: parts.map(({ name, time }) => ({
        type: "bar", stack: "rank", silent: true, color: colour(name), barMaxWidth: 64,
        data: bars.map(({ sum, group }, bar) => ({
          value: time(sum) / group.count, itemStyle: { opacity: isFaint(bar) ? 0.3 : 1 },
        })),
      })),
    },
    describe: (bar) => {
      const { group, sum } = bars[bar];
      const duration = (/** @type {number} */ time) => format.mark(sum.estimated, format.duration(time / group.count));
      const times = parts.map(({ label, time }) => `${duration(time(sum))} ${label}`).join(", ");
      return `${rankLabel(group)} on ${group.host}${group.count > 1 ? ", on average" : ""}: ${times}`;
    },
    pick: (bar) => view.choose("ranks", bars[bar].index),
  });
}

/**
 * @param {View} view
 * @param {number} most The longest time of any rank.
 * @returns {Column<RankRow>[]}
 */
function rankColumns(view, most) {
  /** @type {(title: string, part: "wall" | "io" | "mpi" | "compute") => Column<RankRow>} */
  const lifetime = (title, part) => ({
    title,
    help: "I/O, MPI and compute add up to the wall time",
    value: ({ group }) => group[part] / group.count,
    show: ({ group }) => format.mark(view.run.estimated && part !== "wall", format.duration(group[part] / group.count)),
  });
  const split = [lifetime("I/O", "io"), lifetime("MPI", "mpi"), lifetime("Compute", "compute")];
  const host = (/** @type {RankRow} */ { group }) => group.host + (group.signal ? ` (signal ${group.signal})` : "");
  return [
    {
      title: "Rank",
      isText: true,
      value: ({ group }) => firstRank(group),
      show: ({ index, group }) => view.chooser("table", "ranks", index, group.name),
    },
    { title: "Host", isText: true, value: host, show: host },
    {
      title: "Time in calls",
      help: "In finished calls, on all threads",
      value: timePerRank,
      show: (row) => timeBar(timePerRank(row), row.sum.estimated, most),
    },
    ...trafficColumns(view, true),
    ...(view.isNarrowed("ranks") ? [] : [...split, lifetime("Wall", "wall")]),
  ];
}
