// The page that sets two runs side by side.
"use strict";

/**
 * @param {string} noun What the rows' counts are of.
 * @param {number} longest The longest time in the table.
 * @returns {Column<Change>[]}
 */
function changeColumns(noun, longest) {
  const growth = (/** @type {Change} */ { before, after }) => after.time - before.time;
  /** @type {(title: string, value: (side: Side) => number, word: (side: Side) => Node | string) => Column<Change>[]} */
  const both = (title, value, word) =>
    /** @type {const} */ (["before", "after"]).map((run) => ({
      title: `${title} ${run}`,
      value: (change) => value(change[run]),
      show: (change) => word(change[run]),
    }));
  /** @type {(side: Side) => Node} */
  const time = (side) => timeBar(side.time, side.estimated, longest);
  /** @type {(side: Side) => string} */
  const bytes = (side) =>
    side.bytes || side.someUnknown ? format.mark(side.estimated, format.bytes(side.bytes, +side.someUnknown)) : "";
  return [
    {
      title: "Name",
      isText: true,
      value: ({ name }) => name,
      show: ({ name, nameBefore }) => {
        const earlier = element("span", { class: "note" }, nameBefore ? ` was ${nameBefore}` : "");
        return element("span", { class: "name" }, name, earlier);
      },
    },
    {
      title: "Change",
      help: "Sorts by the size of the change, whichever way it went",
      value: (change) => Math.abs(growth(change)),
      show: (change) => {
        const [sign, direction] = growth(change) > 0 ? ["+", "bad"] : ["", "good"];
        // A change of under 1% of the longest time is most likely noise.
        const verdict = Math.abs(growth(change)) > longest / 100 ? direction : "note";
        const estimated = change.before.estimated || change.after.estimated;
        const figure = format.mark(estimated, sign + format.duration(growth(change)));
        return growth(change) === 0 ? "" : element("span", { class: verdict }, `${figure} (${change.percent})`);
      },
    },
    ...both("Time", (side) => side.time, time),
    ...both(noun, (side) => side.calls, (side) => format.mark(side.estimated, format.count(side.calls))),
    ...both("Bytes", (side) => side.bytes, bytes),
  ];
}

/**
 * @param {string} id
 * @param {string} noun
 * @param {Change[]} changes
 */
function showChanges(id, noun, changes) {
  /** @type {Table<Change>} */
  const table = new Table(`${id}-table`);
  const longest = changes.reduce((most, { before, after }) => Math.max(most, before.time, after.time), 0);
  const draw = () => {
    const search = searchIn(`${id}-search`);
    const rows = changes.filter(({ name, nameBefore = "" }) => !search || search(name) || search(nameBefore));
    table.show({ rows, columns: changeColumns(noun, longest) });
  };
  byId(id).addEventListener("input", draw);
  draw();
}

/**
 * Gives a timeline other intervals. What an old interval holds is spread evenly over its time.
 * @param {Timeline} timeline
 * @param {number} binWidth
 * @param {number} bins
 * @returns {Timeline}
 */
function resample(timeline, binWidth, bins) {
  const bands = timeline.bands.map((band) => ({
    ...band,
    bins: Array.from({ length: bins }, (_, i) => {
      /** @type {Bin} */
      const sum = [0, 0, 0, 0, 0];
      const [from, to] = [(i * binWidth) / timeline.binWidth, ((i + 1) * binWidth) / timeline.binWidth];
      for (let old = Math.floor(from); old < Math.min(to, timeline.bins); old++) {
        const share = Math.min(old + 1, to) - Math.max(old, from);
        band.bins[old].forEach((value, field) => (sum[field] += share * value));
      }
      return sum;
    }),
  }));
  return { ...timeline, binWidth, bins, bands };
}

/**
 * @param {Timeline[]} recorded
 * @returns {() => void} Draws them to the same scales.
 */
function prepareTimelines(recorded) {
  if (recorded.some(({ bands }) => bands.length === 0)) {
    byId("timeline").remove();
    return () => {};
  }
  const { binWidth, bins } = largest(recorded, (timeline) => timeline.binWidth * timeline.bins);
  const timelines = recorded.map((timeline) => resample(timeline, binWidth, bins));
  const charts = timelines.map((_, i) => [new Chart(`bandwidth-${i}`), new Chart(`activity-${i}`)]);
  const peak = Math.max(...timelines.map(peakRate));
  byId("timeline-legend").replaceChildren(...activityLegend(recorded));
  return () =>
    charts.forEach(([bandwidth, activity], i) => {
      drawBandwidth(bandwidth, timelines[i], peak);
      drawActivity(activity, timelines[i]);
    });
}

async function startComparison() {
  const { paths, files, timelines } = /** @type {Comparison} */ (await unpackData());
  showChanges("paths", "Calls", paths);
  showChanges("files", "Transfers", files);
  followTheme(prepareTimelines(timelines));
}

startComparison();
