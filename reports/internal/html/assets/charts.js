// Draws the charts from the page's data, whose shape is in data.d.ts.
"use strict";

/** @type {Charts} */
const charts = JSON.parse(document.getElementById("data")?.textContent ?? "{}");

/** @type {Record<string, string>} */
const colours = {
  compute: "#c5ced8", "I/O": "#f0a074", MPI: "#b9a3e3",
  hdf5: "#7fb2e8", netcdf: "#7fd0c7", mpiio: "#f3c76b", posix: "#93cf8f",
  stdio: "#e8a2c0", mpi: "#b9a3e3", region: "#c5ced8",
};
const ink = "#1d2733";

/**
 * ECharts reads a string as HTML, so tooltips are elements: names stay text.
 * @param {string} text
 * @returns {HTMLElement}
 */
function plainText(text) {
  const element = document.createElement("div");
  element.style.cssText = "white-space:pre-wrap;max-width:480px;overflow-wrap:anywhere";
  element.textContent = text;
  return element;
}

/**
 * @param {string} id
 * @param {(series: number, item: number) => string} describe Gives the tooltip.
 * @param {import("echarts").EChartsOption} option
 * @returns {import("echarts").ECharts}
 */
function draw(id, describe, option) {
  const element = /** @type {HTMLElement} */ (document.getElementById(id));
  const chart = echarts.init(element);
  chart.setOption({
    animation: false,
    tooltip: {
      confine: true,
      formatter: (/** @type {{seriesIndex: number, dataIndex: number}} */ point) =>
        plainText(describe(point.seriesIndex, point.dataIndex)),
    },
    ...option,
  });
  addEventListener("resize", () => chart.resize());
  return chart;
}

/** @param {Bar[]} bars */
function drawSplit(bars) {
  const parts = bars.flatMap((bar, row) => bar.parts.map((part) => ({ ...part, row })));
  draw("split", (series) => parts[series].tip, {
    grid: { left: 90, right: 0, top: 0, bottom: 28 },
    legend: { bottom: 4, left: 86, selectedMode: false, itemWidth: 14, itemHeight: 10 },
    xAxis: { max: 1, show: false },
    yAxis: {
      type: "category", data: bars.map((bar) => bar.name), inverse: true,
      axisLine: { show: false }, axisLabel: { color: ink, fontSize: 13 },
    },
    series: parts.map((part) => ({
      type: "bar", name: part.name, stack: "all", barWidth: 36, color: colours[part.name], data: [[part.share, part.row]],
      label: { show: part.share > 0.08, color: ink, formatter: () => `${part.name} ${Math.round(100 * part.share)}%` },
    })),
  });
}

/** @param {Frame[]} frames */
function drawCallPaths(frames) {
  const height = 28;
  const levels = 1 + Math.max(...frames.map((frame) => frame.depth));
  const whole = Math.max(...frames.map((frame) => frame.end));
  document.getElementById("paths")?.style.setProperty("height", `${levels * height + 8}px`);

  const chart = draw("paths", (_, item) => frames[item].tip, {
    grid: { left: 0, right: 0, top: 4, bottom: 4 },
    xAxis: { min: 0, max: whole, show: false },
    yAxis: { min: 0, max: levels, inverse: true, show: false },
    series: {
      type: "custom",
      data: frames.map((frame) => [frame.start, frame.depth]),
      renderItem: ({ dataIndex }, api) => {
        const frame = frames[dataIndex];
        const [start, y] = api.coord([frame.start, frame.depth]);
        const x = Math.max(start, 0);
        const width = Math.min(api.coord([frame.end, frame.depth])[0], api.getWidth()) - x;
        // What tells MPI-IO calls apart is at the end of their names.
        const label = width < 8 * frame.label.length ? frame.label.replace("MPI_File_", "") : frame.label;
        return {
          type: "rect",
          ignore: width < 0.5,
          shape: { x, y, width: Math.max(width - 1, 0.5), height: height - 2, r: 2 },
          style: { fill: colours[frame.layer] ?? colours.compute },
          textConfig: { position: "insideLeft" },
          textContent: {
            type: "text",
            style: { text: width > 30 ? label : "", fill: ink, width: width - 10, overflow: "truncate", ellipsis: "…" },
          },
        };
      },
    },
  });

  const zoomOut = /** @type {HTMLButtonElement} */ (document.getElementById("zoom-out"));
  const zoom = (/** @type {number} */ min, /** @type {number} */ max) => {
    chart.setOption({ xAxis: { min, max } });
    zoomOut.disabled = min === 0 && max === whole;
  };
  chart.on("click", ({ dataIndex }) => zoom(frames[dataIndex].start, frames[dataIndex].end));
  zoomOut.addEventListener("click", () => zoom(0, whole));
}

// The faintest cell of a grid still shows.
const faintest = 0.12;

/**
 * One picture opens much sooner than the thousands of shapes of ECharts' own heat map.
 * @param {Grid} grid
 * @param {string} colour
 * @param {number} width
 * @param {number} height
 * @returns {HTMLCanvasElement}
 */
function paintGrid({ columns, rows, cells, most }, colour, width, height) {
  const canvas = document.createElement("canvas");
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const x = (/** @type {number} */ column) => Math.round((column * canvas.width) / columns.length);
  const y = (/** @type {number} */ row) => Math.round((row * canvas.height) / rows.length);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = colour;
  for (const [column, row, value] of cells) {
    pen.globalAlpha = Math.min(faintest + ((1 - faintest) * value) / most, 1);
    pen.fillRect(x(column), y(row), x(column + 1) - x(column), y(row + 1) - y(row));
  }
  return canvas;
}

/**
 * @param {string} id
 * @param {Grid} grid
 * @param {string} colour
 * @param {(column: string, row: string, value: number) => string} describe
 */
function drawGrid(id, grid, colour, describe) {
  let pointer = [0, 0];
  document.getElementById(id)?.addEventListener("mousemove", (event) => (pointer = [event.offsetX, event.offsetY]), true);
  const tip = () => {
    const [column, row] = chart.convertFromPixel("grid", pointer);
    const cell = grid.cells.find(([x, y]) => x === column && y === row);
    return describe(grid.columns[column], grid.rows[row], cell?.[2] ?? 0);
  };
  const rowLabels = { interval: Math.floor(grid.rows.length / 10) };
  /** @type {import("echarts").ECharts} */
  const chart = draw(id, tip, {
    grid: { left: 60, right: 90, top: 10, bottom: 46 },
    xAxis: {
      type: "category", data: grid.columns, name: grid.columnTitle, nameLocation: "middle", nameGap: 28,
      axisLabel: { interval: grid.columns.length > 20 ? 9 : "auto", hideOverlap: true },
    },
    yAxis: { type: "category", data: grid.rows, name: grid.rowTitle, nameLocation: "middle", inverse: true, axisLabel: rowLabels },
    visualMap: {
      text: [grid.mostLabel, "0"], right: 0, top: "middle", itemHeight: 60, itemWidth: 12, hoverLink: false, inactiveColor: "#fff",
      inRange: { color: [echarts.color.modifyAlpha(colour, faintest), colour] },
    },
    series: {
      type: "custom",
      data: [[0, 0]],
      renderItem: ({ coordSys }) => {
        const { x, y, width, height } = /** @type {import("echarts").graphic.BoundingRect} */ (/** @type {unknown} */ (coordSys));
        return { type: "image", cursor: "crosshair", style: { x, y, width, height, image: paintGrid(grid, colour, width, height) } };
      },
    },
  });
}

/**
 * @param {string} id
 * @param {Histogram} histogram
 */
function drawHistogram(id, { slots, layers }) {
  const tip = (/** @type {number} */ series, /** @type {number} */ slot) =>
    `${layers[series].name}, ${slots[slot]}\n${layers[series].counts[slot].toLocaleString("en")} calls`;
  draw(id, tip, {
    grid: { left: 50, right: 8, top: 36, bottom: 50 },
    legend: { top: 0 },
    xAxis: { type: "category", data: slots, axisLabel: { interval: 0, rotate: 35 } },
    yAxis: { minInterval: 1 },
    series: layers.map(({ name, counts }) => ({
      type: "bar", name, color: colours[name], barMinHeight: 2, data: counts.map((count) => count || "-"),
    })),
  });
}

if (charts.split) drawSplit(charts.split);
if (charts.frames) drawCallPaths(charts.frames);
if (charts.heat) {
  document.getElementById("heat")?.style.setProperty("height", `${Math.min(110 + 24 * charts.heat.rows.length, 320)}px`);
  drawGrid("heat", charts.heat, "#c2410c",
    (time, rank, percent) => `rank ${rank}, from ${time}\n${percent}% of the time in I/O`);
}
if (charts.sizes) drawHistogram("sizes", charts.sizes);
if (charts.latencies) drawHistogram("latencies", charts.latencies);
if (charts.matrix) {
  drawGrid("matrix", charts.matrix, "#4d2c91",
    (to, from, bytes) => `rank ${from} to rank ${to}\n${bytes.toLocaleString("en")} bytes`);
}
