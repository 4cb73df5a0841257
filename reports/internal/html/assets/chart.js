// Charts of columns, or of columns and rows. The pointer or the arrow keys move a cursor, and a line beneath the
// chart gives the figures there, so that no tooltip covers anything.
"use strict";

/**
 * @typedef {object} ChartContent
 * @property {import("echarts").EChartsOption} option
 * @property {number} columns
 * @property {number} [rows]
 * @property {number} [height] That of the plot, without the axes.
 * @property {(column: number, row: number) => string} describe
 * @property {(column: number, row: number) => void} [pick] Is called on a click, and for the Enter key.
 */

class Chart {
  static margins = { left: 76, right: 22, top: 10, bottom: 46 };
  /** @type {Record<string, [number, number]>} */
  static steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

  /** @type {ChartContent} */
  #content = { option: {}, columns: 0, describe: () => "" };
  #column = 0;
  #row = 0;
  #plot = element("div", { class: "plot" });
  #cursor = element("div", { class: "cursor" });
  #readout = element("p", { class: "readout", "aria-live": "polite" });
  #frame;
  #echart;

  /** @param {string} id */
  constructor(id) {
    const label = `${byId(id).dataset.label}. The arrow keys read its values.`;
    const attributes = { class: "frame", tabindex: "0", role: "application", "aria-label": label, "data-key": id };
    this.#frame = element("div", attributes, this.#plot, this.#cursor);
    byId(id).replaceChildren(this.#frame, this.#readout);
    this.#echart = echarts.init(this.#plot, null, { width: 1, height: 1 });
    new ResizeObserver(() => this.#fit()).observe(this.#frame);

    this.#frame.addEventListener("pointermove", (event) => this.#pointAt(event));
    this.#frame.addEventListener("click", (event) => this.#pointAt(event) && this.#pick());
    this.#frame.addEventListener("focus", () => this.#moveTo(this.#column, this.#row));
    this.#frame.addEventListener("keydown", (event) => {
      const step = Chart.steps[event.key];
      const stride = event.shiftKey ? 10 : 1;
      if (event.altKey || event.metaKey || (!step && event.key !== "Enter")) return;
      event.preventDefault();
      if (step) this.#moveTo(this.#column + stride * step[0], this.#row + stride * step[1]);
      else this.#pick();
    });
  }

  /** @param {ChartContent} content */
  show(content) {
    this.#content = content;
    const { top, bottom } = Chart.margins;
    this.#frame.style.height = `${top + (content.height ?? 150) + bottom}px`;
    this.#frame.style.cursor = content.pick ? "pointer" : "crosshair";
    this.#readout.textContent = "";
    this.#fit();
    const grid = { ...Chart.margins, outerBoundsMode: /** @type {const} */ ("none") };
    this.#echart.setOption({ animation: false, grid, ...content.option }, { notMerge: true });
    if (document.activeElement === this.#frame) this.#moveTo(this.#column, this.#row);
  }

  #fit() {
    const { clientWidth: width, clientHeight: height } = this.#frame;
    const changed = width !== this.#echart.getWidth() || height !== this.#echart.getHeight();
    if (width > 0 && changed) this.#echart.resize({ width, height });
  }

  #cellSize() {
    const { left, right, top, bottom } = Chart.margins;
    return {
      width: (this.#frame.clientWidth - left - right) / this.#content.columns,
      height: (this.#frame.clientHeight - top - bottom) / (this.#content.rows ?? 1),
    };
  }

  /**
   * @param {MouseEvent} event
   * @returns {boolean} Whether it is over the plot.
   */
  #pointAt(event) {
    const corner = this.#frame.getBoundingClientRect();
    const { width, height } = this.#cellSize();
    const column = Math.floor((event.clientX - corner.left - Chart.margins.left) / width);
    const row = Math.floor((event.clientY - corner.top - Chart.margins.top) / height);
    this.#moveTo(column, row);
    return column === this.#column && row === this.#row;
  }

  /** @param {number} column @param {number} row */
  #moveTo(column, row) {
    this.#column = Math.max(Math.min(column, this.#content.columns - 1), 0);
    this.#row = Math.max(Math.min(row, (this.#content.rows ?? 1) - 1), 0);
    const { width, height } = this.#cellSize();
    const left = Chart.margins.left + this.#column * width;
    const top = Chart.margins.top + this.#row * height;
    this.#cursor.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
    this.#readout.textContent = this.#content.describe(this.#column, this.#row);
  }

  #pick() {
    this.#content.pick?.(this.#column, this.#row);
  }
}

/**
 * @param {string} name
 * @param {object} [labels] ECharts' options for the labels.
 */
function axis(name, labels = {}) {
  return {
    name,
    nameLocation: /** @type {const} */ ("middle"),
    nameGap: 30,
    nameMoveOverlap: false,
    nameTextStyle: { color: colour("muted") },
    axisLine: { lineStyle: { color: colour("line") } },
    splitLine: { show: false },
    axisLabel: { color: colour("muted"), hideOverlap: true, textMargin: [0, 4], ...labels },
  };
}

/**
 * @param {string} name
 * @param {string[]} data
 * @param {object} [labels]
 */
function categoryAxis(name, data, labels) {
  return { ...axis(name, labels), type: /** @type {const} */ ("category"), data };
}

/** @param {(value: number) => string} formatter */
function valueAxis(formatter) {
  return {
    ...axis("", { formatter }),
    type: /** @type {const} */ ("value"),
    splitNumber: 3,
    minInterval: 1,
    splitLine: { lineStyle: { color: colour("line") } },
  };
}

/**
 * Names the rows of a chart, which are ranges of ranks, by their first ranks.
 * @param {string} name
 * @param {RankRange[]} ranges
 */
function rankRows(name, ranges) {
  const labels = { interval: Math.ceil(ranges.length / 12) - 1 };
  return { ...categoryAxis(name, ranges.map(firstRank), labels), inverse: true, nameGap: 58 };
}

/** @param {RankRange} range */
function firstRank(range) {
  return range.name.split("–")[0];
}

/** @param {{name: string, count: number}} range */
function rankLabel(range) {
  return `${range.count > 1 ? "ranks" : "rank"} ${range.name}`;
}

/**
 * @param {RankRange[]} neighbours
 * @returns {RankRange}
 */
function joinRanges(neighbours) {
  const [head, tail] = [neighbours[0], neighbours[neighbours.length - 1]];
  const name = head === tail ? head.name : `${firstRank(head)}–${tail.name.split("–").at(-1)}`;
  return { name, first: head.first, count: sumOf(neighbours, (range) => range.count) };
}

/**
 * One picture of the whole plot, which opens much sooner than the thousands of shapes of ECharts' own heat map.
 * @param {(pen: CanvasRenderingContext2D, width: number, height: number) => void} paint Works in the screen's pixels.
 * @returns {import("echarts").CustomSeriesOption}
 */
function picture(paint) {
  return {
    type: "custom",
    silent: true,
    data: [[0, 0]],
    renderItem: ({ coordSys }) => {
      const { x, y, width, height } = /** @type {DOMRect} */ (/** @type {unknown} */ (coordSys));
      const image = element("canvas");
      image.width = Math.max(width * devicePixelRatio, 1);
      image.height = Math.max(height * devicePixelRatio, 1);
      paint(/** @type {CanvasRenderingContext2D} */ (image.getContext("2d")), image.width, image.height);
      return { type: "image", style: { x, y, width, height, image } };
    },
  };
}

/**
 * @param {[colour: string, label: string][]} entries
 * @returns {HTMLElement[]}
 */
function legend(entries) {
  return entries.map(([name, label]) => element("span", { class: "key", style: `--key:var(--${name})` }, label));
}
