// I/O over time: the bandwidth, and what each rank was doing.
"use strict";

/** @type {Record<Kind, string>} */
const kindLabels = { write: "writing", read: "reading", metadata: "metadata and other calls" };
const stalledLabel = "in a call that had not returned";
const kinds = /** @type {Kind[]} */ (Object.keys(kindLabels));

/**
 * @param {Band[]} bands Must not be empty.
 * @returns {{bins: Bin[], chosen: Bin[]}}
 */
function addBands(bands) {
  /** @type {(lists: Bin[][]) => Bin[]} */
  const add = (lists) =>
    lists[0].map((_, i) => {
      const sum = (/** @type {number} */ field) => sumOf(lists, (bins) => bins[i][field]);
      return [sum(0), sum(1), sum(2), sum(3), sum(4)];
    });
  return { bins: add(bands.map((band) => band.bins)), chosen: add(bands.map((band) => band.chosen ?? band.bins)) };
}

/** @param {Timeline} timeline @param {number} i */
function intervalLabel({ binWidth }, i) {
  return `${format.duration(i * binWidth)} to ${format.duration((i + 1) * binWidth)}`;
}

/** @param {number} end */
function timeAxis(end) {
  const labels = { formatter: format.duration, showMaxLabel: false };
  return { ...axis("time since the start", labels), type: /** @type {const} */ ("value"), min: 0, max: end };
}

/**
 * @param {Timeline} timeline
 * @returns {number} The highest bandwidth, in bytes per second.
 */
function peakRate({ binWidth, bands }) {
  return Math.max(0, ...addBands(bands).bins.map(([, , , read, written]) => ((read + written) * 1e9) / binWidth));
}

/**
 * @param {Chart} chart
 * @param {Timeline} timeline
 * @param {number} peak The bandwidth that the axis must reach.
 */
function drawBandwidth(chart, timeline, peak = peakRate(timeline)) {
  const { binWidth } = timeline;
  const { bins, chosen } = addBands(timeline.bands);
  // Ticks at powers of two give round figures in KiB and MiB.
  const interval = 2 ** Math.ceil(Math.log2(Math.max(peak / 4, 1)));
  const max = interval * Math.max(Math.ceil(peak / interval), 1);
  const end = bins.length * binWidth;
  const paint = picture((pen, width, height) => {
    const x = (/** @type {number} */ i) => Math.round((i * width) / bins.length);
    paintOver(pen, bins, chosen, ([, , , read, written], i) => {
      const share = (/** @type {number} */ bytes) => (bytes * 1e9) / binWidth / max;
      stack(pen, x(i), x(i + 1), height, height, [["write", share(written)], ["read", share(read)]]);
    });
  });
  const rate = (/** @type {number} */ value) => format.rate(value, 1e9).replace(/\.0+ /, " ");
  chart.show({
    columns: bins.length,
    option: { xAxis: timeAxis(end), yAxis: { ...valueAxis(rate), min: 0, max, interval }, series: paint },
    describe: (i) => {
      const [, , , read, written] = chosen[i];
      const moved = (/** @type {number} */ bytes) => `${format.bytes(bytes)} (${format.rate(bytes, binWidth)})`;
      return `${intervalLabel(timeline, i)}: wrote ${moved(written)}, read ${moved(read)}`;
    },
  });
}

/**
 * Paints all the I/O faintly, and then the chosen I/O over it.
 * @param {CanvasRenderingContext2D} pen
 * @param {Bin[]} all
 * @param {Bin[]} chosen
 * @param {(bin: Bin, i: number) => void} paint
 */
function paintOver(pen, all, chosen, paint) {
  pen.globalAlpha = 0.18;
  all.forEach(paint);
  pen.globalAlpha = 1;
  chosen.forEach(paint);
}

/**
 * Paints a column upwards from its base. However small its parts are, the column takes a pixel.
 * @param {CanvasRenderingContext2D} pen
 * @param {number} left
 * @param {number} right
 * @param {number} base
 * @param {number} height That of a share of 1, which the column does not exceed.
 * @param {[colour: string, share: number][]} parts
 */
function stack(pen, left, right, base, height, parts) {
  const whole = sumOf(parts, ([, share]) => share);
  const scale = Math.min(Math.max(whole * height, 1), height) / whole;
  for (const [name, share] of parts.filter(([, share]) => share > 0)) {
    base -= share * scale;
    pen.fillStyle = colour(name);
    pen.fillRect(left, base, right - left, share * scale);
  }
}

/**
 * @param {Timeline} timeline
 * @param {Bin} bin
 * @returns {[Kind | "io", number][]}
 */
function timesByKind({ hasKinds }, [time, read, write]) {
  if (!hasKinds) return [["io", time]];
  return [["write", write], ["read", read], ["metadata", Math.max(time - read - write, 0)]];
}

/** @param {Kind | "io"} kind */
function kindLabel(kind) {
  return kind === "io" ? "in I/O calls" : kindLabels[kind];
}

const maxActivityRows = 64;

/**
 * Draws a row for each rank, in which a column is as high as the share of its interval that the rank spent in I/O.
 * @param {Chart} chart
 * @param {Timeline} timeline
 * @param {(range: RankRange) => void} [pick]
 */
function drawActivity(chart, timeline, pick) {
  const rows = chunks(timeline.bands, maxActivityRows).map((neighbours) => ({
    ...joinRanges(neighbours),
    ...addBands(neighbours),
    stalls: neighbours.flatMap((band) => (band.stalled ? [band.stalled] : [])),
  }));
  const end = timeline.bins * timeline.binWidth;
  const paint = picture((pen, width, height) => {
    const x = (/** @type {number} */ i) => Math.round((i * width) / timeline.bins);
    const y = (/** @type {number} */ row) => Math.round((row * height) / rows.length);
    rows.forEach(({ bins, chosen, count, stalls }, row) => {
      const room = y(row + 1) - y(row) - (rows.length > 32 ? 0 : 2);
      pen.fillStyle = colour("stalled");
      for (const [from, to] of stalls) {
        pen.fillRect((from / end) * width, y(row + 1) - room, Math.max(((to - from) / end) * width, 2), room);
      }
      paintOver(pen, bins, chosen, (bin, i) => {
        const whole = count * timeline.binWidth;
        stack(pen, x(i), x(i + 1), y(row + 1), room, timesByKind(timeline, bin).map(([kind, t]) => [kind, t / whole]));
      });
    });
  });
  chart.show({
    columns: timeline.bins,
    rows: rows.length,
    height: Math.max(Math.min(24 * rows.length, 320), 48),
    option: { xAxis: timeAxis(end), yAxis: rankRows("rank", rows), series: paint },
    describe: (i, row) => {
      const { bins, chosen, count, stalls } = rows[row];
      const doing = timesByKind(timeline, chosen[i])
        .filter(([, time]) => time > 0)
        .map(([kind, time]) => `${format.percent(time, count * timeline.binWidth)} ${kindLabel(kind)}`);
      if (stalls.some(([from, to]) => from < (i + 1) * timeline.binWidth && to > i * timeline.binWidth)) {
        doing.push(stalledLabel);
      }
      const otherwise = bins[i][0] > 0 ? "only other I/O" : "no I/O";
      return `${rankLabel(rows[row])}, ${intervalLabel(timeline, i)}: ${doing.join(", ") || otherwise}`;
    },
    pick: pick && ((_, row) => pick(rows[row])),
  });
}

/** @param {Timeline[]} timelines */
function activityLegend(timelines) {
  // The bandwidth has the colours of reading and writing in any case.
  /** @type {[string, string][]} */
  const entries = [["write", kindLabels.write], ["read", kindLabels.read]];
  if (timelines.some(({ hasKinds }) => hasKinds)) entries.push(["metadata", kindLabels.metadata]);
  if (timelines.some(({ hasKinds }) => !hasKinds)) entries.push(["io", "I/O of a kind that was not recorded"]);
  if (timelines.some(({ bands }) => bands.some((band) => band.stalled))) entries.push(["stalled", stalledLabel]);
  return legend(entries);
}
