// A table that sorts all of its rows and shows them a few at a time. Its rows can form a tree.
"use strict";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value Sorts the rows.
 * @property {(row: Row) => Node | string} show
 * @property {boolean} [isText] Text stands to the left, and sorts from A to Z first.
 * @property {boolean} [isOptional] It is left out if it is empty in every row.
 * @property {string} [help]
 */

/**
 * @template Row
 * @typedef {object} TableContent
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {(rows: Row[]) => Row} [total] Adds up the rows that are not shown yet.
 * @property {Tree<Row>} [tree]
 */

/**
 * @template Row
 * @typedef {object} Tree
 * @property {(row: Row) => number} key
 * @property {(row: Row) => Row[]} children
 * @property {(row: Row) => boolean} startsOpen
 */

const nameOrder = new Intl.Collator("en", { numeric: true });

/** @template Row */
class Table {
  static firstRows = 10;
  static moreRows = 100;

  /** @type {TableContent<Row>} */
  #content = { columns: [], rows: [] };
  /** @type {Map<number, boolean>} The rows that the reader has opened or closed. */
  #open = new Map();
  /** @type {Map<number, number>} How many rows are shown beneath a row, or beneath -1 at the top. */
  #shown = new Map();
  #id;
  #sortBy = "";
  #ascending = false;

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
  }

  /** @param {TableContent<Row>} content It is sorted by its first column of figures until the reader picks another. */
  show(content) {
    /** @type {(column: Column<Row>, rows: Row[]) => boolean} */
    const isUsed = (column, rows) =>
      rows.some((row) => column.show(row) !== "" || isUsed(column, content.tree?.children(row) ?? []));
    const columns = content.columns.filter((column) => !column.isOptional || isUsed(column, content.rows));
    this.#content = { ...content, columns };
    if (!columns.some((column) => column.title === this.#sortBy)) {
      this.#sortBy = columns.find((column) => !column.isText)?.title ?? "";
      this.#ascending = false;
    }
    this.#draw();
  }

  #draw() {
    const { columns, rows } = this.#content;
    const body = element("tbody");
    this.#addRows(body, rows, -1, 0);
    if (rows.length === 0) {
      const nothing = element("td", { colspan: `${columns.length}`, class: "text note" }, "Nothing matches.");
      body.append(element("tr", {}, nothing));
    }
    const head = element("thead", {}, element("tr", {}, ...columns.map((column) => this.#heading(column))));
    byId(this.#id).replaceChildren(element("table", {}, head, body));
  }

  /**
   * @param {string} key
   * @param {() => void} change
   * @param {Record<string, string>} attributes
   * @param {string} label
   */
  #control(key, change, attributes, label) {
    const changeAndDraw = () => {
      change();
      keepingPlace(() => this.#draw());
    };
    return button(`${this.#id} ${key}`, changeAndDraw, attributes, label);
  }

  /** @param {Column<Row>} column */
  #heading({ title, isText = false, help = "" }) {
    const sort = () => {
      this.#ascending = title === this.#sortBy ? !this.#ascending : isText;
      this.#sortBy = title;
      this.#shown.clear();
    };
    const control = this.#control(`sort ${title}`, sort, { title: help }, title);
    const heading = element("th", { scope: "col", class: isText ? "text" : "" }, control);
    if (title === this.#sortBy) heading.setAttribute("aria-sort", this.#ascending ? "ascending" : "descending");
    return heading;
  }

  /** @param {Row[]} rows */
  #sorted(rows) {
    const column = this.#content.columns.find(({ title }) => title === this.#sortBy);
    const sign = this.#ascending ? 1 : -1;
    return rows
      .map((row) => ({ row, value: column?.value(row) ?? 0 }))
      .sort(({ value: a }, { value: b }) => sign * (typeof a === "string" ? nameOrder.compare(a, `${b}`) : a - +b))
      .map(({ row }) => row);
  }

  /**
   * @param {HTMLElement} body
   * @param {Row[]} rows
   * @param {number} parent
   * @param {number} depth
   */
  #addRows(body, rows, parent, depth) {
    const { columns, tree, total } = this.#content;
    const sorted = this.#sorted(rows);
    let shown = this.#shown.get(parent) ?? Table.firstRows;
    // A row that says "1 more" would take the room of that one.
    if (sorted.length === shown + 1) shown++;
    sorted.slice(0, shown).forEach((row, i) => {
      const line = body.appendChild(this.#line(columns.map((column) => column.show(row)), depth));
      // The focus passes from "more" to the row that takes its place.
      line.tabIndex = -1;
      line.dataset.key = `${this.#id} more ${parent} ${i}`;
      if (!tree || tree.children(row).length === 0) return;
      const key = tree.key(row);
      const open = this.#open.get(key) ?? tree.startsOpen(row);
      const attributes = { class: "toggle", "aria-expanded": `${open}`, "aria-label": `${columns[0].value(row)}` };
      const toggle = this.#control(`open ${key}`, () => this.#open.set(key, !open), attributes, "");
      line.querySelector(".toggle")?.replaceWith(toggle);
      if (open) this.#addRows(body, tree.children(row), key, depth + 1);
    });
    if (sorted.length > shown) {
      const sum = total?.(sorted.slice(shown));
      const showMore = () => this.#shown.set(parent, shown + Table.moreRows);
      const label = `${format.count(sorted.length - shown)} more…`;
      const more = this.#control(`more ${parent} ${shown}`, showMore, { class: "link" }, label);
      const figures = columns.slice(1).map((column) => (sum && !column.isText ? column.show(sum) : ""));
      body.appendChild(this.#line([more, ...figures], depth)).className = "rest";
    }
  }

  /**
   * @param {(Node | string)[]} cells
   * @param {number} depth
   */
  #line([first, ...others], depth) {
    const { columns, tree } = this.#content;
    const toggle = tree ? [element("span", { class: "toggle" })] : [];
    const name = element("div", { style: `--depth:${depth}` }, ...toggle, first);
    const cells = others.map((cell, i) => element("td", columns[i + 1].isText ? { class: "text" } : {}, cell));
    return element("tr", {}, element("th", { scope: "row" }, name), ...cells);
  }
}

/**
 * A time above a bar that shows its share of a whole.
 * @param {number} time
 * @param {boolean} estimated
 * @param {number} whole
 */
function timeBar(time, estimated, whole) {
  const style = `--share:${100 * Math.min(time / whole || 0, 1)}%`;
  return element("span", { class: "share", style }, format.mark(estimated, format.duration(time)));
}

/**
 * @param {string} id The search field.
 * @returns {((name: string) => boolean) | null} Finds all the words that were typed, in any case. Null without any.
 */
function searchIn(id) {
  const words = /** @type {HTMLInputElement} */ (byId(id)).value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return null;
  // A star stands for anything, as in a shell.
  const patterns = words.map((word) => word.split("*"));
  return (name) => {
    const lower = name.toLowerCase();
    return patterns.every((pieces) => {
      let from = 0;
      return pieces.every((piece) => {
        const at = lower.indexOf(piece, from);
        from = at + piece.length;
        return at >= 0;
      });
    });
  };
}
