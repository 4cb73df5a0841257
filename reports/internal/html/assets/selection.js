// What the reader has chosen, and the sums of the cells that belong to it.
"use strict";

/** @typedef {ReturnType<typeof unpackCell>} Cell */
/** @typedef {"ranks" | "place" | "finding" | "call"} Dimension */

/** @param {PackedCell} packed */
function unpackCell(packed) {
  const [group, path, place, findings, calls, errors, time, self, longest, bytes, unknownSizes, ...more] = packed;
  const [first, last, estimated, onFile, onDataset, histograms, causes] = more;
  return {
    group, path, place, findings, calls, errors, time, self, longest, bytes, unknownSizes,
    first, last, estimated, onFile, onDataset, histograms, causes,
  };
}

/**
 * The choice stands in the address, so that the Back button undoes it and a link can carry it. A choice of ranks is
 * a range of groups, and each other choice is one index.
 */
class View {
  /** @type {Partial<Record<Dimension, [first: number, last: number]>>} */
  chosen = {};

  /** @param {Report} report */
  constructor({ run, cells, extras }) {
    this.run = run;
    this.cells = cells.map(unpackCell);
    this.rankCount = sumOf(run.groups, (group) => group.count);
    /** @type {string[]} */
    this.placeNames = [];
    for (const { name, kind, parent } of run.places) {
      const folder = parent < 0 || kind === "dataset" ? "" : this.placeNames[parent];
      this.placeNames.push(folder + name);
    }
    /** The extra names follow the places that can be chosen. */
    this.firstExtra = run.places.length;
    for (const [parent, name, calls, estimated, usage] of extras) {
      const { kind, parent: above } = run.places[parent];
      const folder = kind === "file" ? (this.placeNames[above] ?? "") : "";
      const short = name.startsWith(folder) ? name.slice(folder.length) : name;
      run.places.push({ name: short, kind, parent, end: 0, extra: { calls, estimated, usage } });
      this.placeNames.push(name);
    }
  }

  readAddress() {
    const { groups, findings, paths } = this.run;
    const lists = { ranks: groups, place: { length: this.firstExtra }, finding: findings, call: paths };
    const address = new URLSearchParams(location.hash.slice(1));
    this.chosen = {};
    for (const dimension of /** @type {Dimension[]} */ (Object.keys(lists))) {
      const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(address.get(dimension) ?? "") ?? [];
      if (+first <= +last && +last < lists[dimension].length) this.chosen[dimension] = [+first, +last];
    }
  }

  /**
   * Choosing what is already chosen drops the choice.
   * @param {Dimension} dimension
   * @param {number} first
   * @param {number} last
   */
  choose(dimension, first, last = first) {
    const address = new URLSearchParams(location.hash.slice(1));
    const value = first === last ? `${first}` : `${first}-${last}`;
    if (address.get(dimension) === value) address.delete(dimension);
    else address.set(dimension, value);
    // An empty address would scroll to the top.
    address.delete("all");
    location.hash = address.toString() || "all";
  }

  /** @param {RankRange} range */
  chooseRanks(range) {
    const inRange = this.run.groups.map((group) => overlap(group, range));
    this.choose("ranks", inRange.indexOf(true), inRange.lastIndexOf(true));
  }

  /** The chosen groups, or all of them. */
  get groups() {
    const [first, last] = this.chosen.ranks ?? [0, Infinity];
    return this.run.groups.slice(first, last + 1);
  }

  /** @param {Dimension} dimension @param {number} index */
  isChosen(dimension, index) {
    const range = this.chosen[dimension];
    return range !== undefined && range[0] <= index && index <= range[1];
  }

  /** @param {Dimension[]} ignored */
  isNarrowed(...ignored) {
    return Object.keys(this.chosen).some((dimension) => !ignored.includes(/** @type {Dimension} */ (dimension)));
  }

  /**
   * The chosen cells. Each part of the page ignores the choice that is made in it, so that another can be made.
   * @param {Dimension[]} ignored
   */
  select(...ignored) {
    const range = (/** @type {Dimension} */ dimension) => (ignored.includes(dimension) ? null : this.chosen[dimension]);
    const [ranks, place, finding, call] = [range("ranks"), range("place"), range("finding"), range("call")];
    return this.cells.filter(
      (cell) =>
        (!ranks || (ranks[0] <= cell.group && cell.group <= ranks[1])) &&
        (!place || (place[0] <= cell.place && cell.place < this.run.places[place[0]].end)) &&
        (!finding || (cell.findings >> finding[0]) & 1) &&
        (!call || (call[0] <= cell.path && cell.path < this.run.paths[call[0]].end)),
    );
  }

  /**
   * The calls that are measured are the chosen one or else the program's own I/O calls, so that none is inside another.
   * @param {number} path
   */
  isMeasured(path) {
    return this.chosen.call ? path === this.chosen.call[0] : this.run.paths[path]?.kind !== undefined;
  }

  /**
   * @param {Sum} sum
   * @param {Cell} cell
   * @param {Usage | null} usage
   */
  add(sum, cell, usage = cell.onFile) {
    if (this.isMeasured(cell.path)) sum.addCalls(cell, this.run.paths[cell.path].kind);
    if (usage) sum.addUsage(usage, cell.estimated);
    if (this.run.paths[cell.path]?.inIO) {
      const [locks = 0, ranks = 0] = cell.causes ?? [];
      sum.ownTime += cell.self;
      if (!this.run.paths[cell.path].isSystemCall) sum.libraryTime += cell.self - locks - ranks;
    }
  }

  /** @param {Cell[]} cells */
  total(cells) {
    const sum = new Sum();
    for (const cell of cells) this.add(sum, cell);
    return sum;
  }

  /** @param {number} index @returns {string} */
  pathName(index) {
    const { name, parent } = this.run.paths[index];
    return parent < 0 ? name : `${this.pathName(parent)} > ${name}`;
  }

  /**
   * A name that chooses what it names.
   * @param {string} key Tells it from the other buttons for the same thing.
   * @param {Dimension} dimension
   * @param {number} index
   * @param {(Node | string)[]} label
   */
  chooser(key, dimension, index, ...label) {
    const attributes = { class: "link name", "aria-pressed": `${this.isChosen(dimension, index)}` };
    return button(`${key} ${dimension} ${index}`, () => this.choose(dimension, index), attributes, ...label);
  }
}

/** @param {RankRange} a @param {RankRange} b */
function overlap(a, b) {
  return a.first < b.first + b.count && b.first < a.first + a.count;
}

/** Adds up cells: their own counters, and what they count for on their files or datasets. */
class Sum {
  calls = 0;
  errors = 0;
  time = 0;
  self = 0;
  bytes = 0;
  unknownSizes = 0;
  /** The time of the program's own I/O calls, by kind. */
  writeTime = 0;
  readTime = 0;
  metadataTime = 0;

  usedTime = 0;
  reads = 0;
  writes = 0;
  read = 0;
  written = 0;
  unknownReads = 0;
  unknownWrites = 0;

  /** The self time of all calls, and the part of it that is work in a library. */
  ownTime = 0;
  libraryTime = 0;

  files = 0;
  longest = 0;
  estimated = false;
  /** True if only the bytes are estimates. */
  approximate = false;

  /** @param {Cell | Sum} other @param {Kind} [kind] */
  addCalls(other, kind) {
    this.calls += other.calls;
    this.errors += other.errors;
    this.time += other.time;
    this.self += other.self;
    this.bytes += other.bytes;
    this.unknownSizes += other.unknownSizes;
    this.longest = Math.max(this.longest, other.longest);
    this.estimated ||= other.estimated;
    if (kind) this[`${kind}Time`] += other.time;
  }

  /** @param {Usage} usage @param {boolean} estimated */
  addUsage([time, reads, writes, read, written, unknownReads, unknownWrites], estimated) {
    this.usedTime += time;
    this.reads += reads;
    this.writes += writes;
    this.read += read;
    this.written += written;
    this.unknownReads += unknownReads;
    this.unknownWrites += unknownWrites;
    this.estimated ||= estimated;
  }

  /** @param {Sum} other */
  add(other) {
    const { usedTime, reads, writes, read, written, unknownReads, unknownWrites } = other;
    this.addCalls(other);
    this.addUsage([usedTime, reads, writes, read, written, unknownReads, unknownWrites], other.estimated);
    for (const kind of kinds) this[`${kind}Time`] += other[`${kind}Time`];
    this.ownTime += other.ownTime;
    this.libraryTime += other.libraryTime;
    this.files += other.files;
    this.approximate ||= other.approximate;
    return this;
  }

  /** @param {{sum: Sum}[]} rows */
  static of(rows) {
    return rows.reduce((total, row) => total.add(row.sum), new Sum());
  }
}

/**
 * A column of one figure of the rows' sums. It is empty where the figure is zero.
 * @param {string} title
 * @param {(sum: Sum) => number} value
 * @param {(value: number, unknown: number) => string} word
 * @param {{help?: string, unknown?: (sum: Sum) => number}} [more]
 * @returns {Column<{sum: Sum}>}
 */
function sumColumn(title, value, word, { help, unknown = () => 0 } = {}) {
  return {
    title,
    help,
    isOptional: true,
    value: ({ sum }) => value(sum),
    show: ({ sum }) => {
      const isMarked = sum.estimated || (sum.approximate && word === format.bytes);
      return value(sum) || unknown(sum) ? format.mark(isMarked, word(value(sum), unknown(sum))) : "";
    },
  };
}

const callsColumn = sumColumn("Calls", (sum) => sum.calls, format.count);
const bytesColumn = sumColumn("Bytes", (sum) => sum.bytes, format.bytes, { unknown: (sum) => sum.unknownSizes });

/**
 * A chosen call has bytes of its own. Otherwise each byte counts once, whichever layers it went through.
 * @param {View} view
 * @param {boolean} ofSomeRanks In collective I/O one rank makes the system calls for the bytes of others, so those
 *   are counted only over all ranks.
 */
function trafficColumns(view, ofSomeRanks = Boolean(view.chosen.ranks)) {
  /** @type {(title: string, figure: "reads" | "writes") => Column<{sum: Sum}>[]} */
  const count = (title, figure) => (ofSomeRanks ? [] : [sumColumn(title, (sum) => sum[figure], format.count)]);
  if (view.chosen.call) return [callsColumn, bytesColumn];
  return [
    { ...callsColumn, help: "The I/O calls that the program itself made" },
    ...count("Writes", "writes"),
    sumColumn("Written", (sum) => sum.written, format.bytes, { unknown: (sum) => sum.unknownWrites }),
    ...count("Reads", "reads"),
    sumColumn("Read", (sum) => sum.read, format.bytes, { unknown: (sum) => sum.unknownReads }),
  ];
}
