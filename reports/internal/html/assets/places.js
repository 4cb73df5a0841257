// Folders, files, datasets and Lustre's targets.
"use strict";

/**
 * @typedef {object} PlaceRow
 * @property {number} index The place, or -1 in a row that adds up several.
 * @property {Sum} sum With all that is beneath it.
 * @property {Sum} own Without the files in a folder.
 * @property {PlaceRow[]} children
 */

/** @type {Table<PlaceRow>} */
const fileTable = new Table("file-table");
/** @type {Table<PlaceRow>} */
const datasetTable = new Table("dataset-table");

/** @param {PlaceRow[]} rows @returns {PlaceRow} */
function addPlaces(rows) {
  const sum = Sum.of(rows);
  return { index: -1, sum, own: sum, children: [] };
}

/**
 * @param {View} view
 * @param {Cell[]} cells
 * @param {(cell: Cell) => [place: number, usage: Usage | null]} booking
 * @returns {Map<number, Sum>} The sums of the places that the cells used.
 */
function sumsByPlace(view, cells, booking) {
  const sums = new Map();
  for (const cell of cells) {
    const [place, usage] = booking(cell);
    if (place < 0) continue;
    if (!sums.has(place)) sums.set(place, new Sum());
    view.add(sums.get(place), cell, usage);
  }
  return sums;
}

/**
 * Moves each extra name's share out of the sum of the place that adds it up, and into a sum of its own. Their figures
 * are those of the whole run, so they stay where they are while anything but a place is chosen.
 * @param {View} view
 * @param {Map<number, Sum>} sums
 * @param {Place["kind"]} kind
 */
function separateExtras(view, sums, kind) {
  const { places } = view.run;
  if (view.isNarrowed("place") || (kind === "file" && isDatasetChosen(view))) return;
  for (let index = view.firstExtra; index < places.length; index++) {
    const { parent, extra } = places[index];
    const rest = sums.get(parent);
    if (!extra || !rest || places[index].kind !== kind) continue;
    const sum = new Sum();
    sum.addUsage(extra.usage, extra.estimated);
    rest.addUsage(/** @type {Usage} */ (extra.usage.map((figure) => -figure)), false);
    rest.calls -= sum.calls = extra.calls;
    if (kind === "file") rest.files -= sum.files = Math.min(rest.files, 1);
    sums.set(index, sum);
  }
}

/** A place whose names all have rows of their own has nothing left. @param {Sum | undefined} sum */
function hasFigures(sum) {
  return sum !== undefined && sum.calls + sum.usedTime + sum.files + sum.read + sum.written > 0;
}

/** @param {View} view */
function isDatasetChosen({ chosen, run }) {
  return chosen.place !== undefined && run.places[chosen.place[0]].kind === "dataset";
}

/** @param {View} view */
function showFiles(view) {
  const { places } = view.run;
  const fileOf = (/** @type {number} */ place) => (places[place]?.kind === "dataset" ? places[place].parent : place);
  const cells = isDatasetChosen(view) ? view.select() : view.select("place");
  const sums = sumsByPlace(view, cells, (cell) => [fileOf(cell.place), cell.onFile]);
  for (const [place, sum] of sums) sum.files = places[place].kind === "file" ? (places[place].cut ?? 1) : 0;
  separateExtras(view, sums, "file");
  const { roots, rows } = folderTree(places, sums);
  const whole = sumOf(roots, (row) => placeTime(view, row.sum));

  const search = searchIn("file-search");
  if (search || /** @type {HTMLInputElement} */ (byId("file-list")).checked) {
    // In a list a folder has only the calls on its own name, so that the rows add up.
    const found = rows
      .filter(({ index }) => hasFigures(sums.get(index)) && (!search || search(view.placeNames[index])))
      .map((row) => ({ ...row, sum: row.own, children: [] }));
    const total = Sum.of(found);
    const time = format.mark(total.estimated, format.duration(placeTime(view, total)));
    byId("file-count").textContent = `${format.plural(found.length, "name")}, ${time}`;
    fileTable.show({ rows: found, total: addPlaces, columns: fileColumns(view, whole, (i) => view.placeNames[i]) });
    return;
  }
  byId("file-count").textContent = format.plural(Sum.of(roots).files, "file");
  const chosen = view.chosen.place?.[0] ?? -1;
  fileTable.show({
    rows: roots,
    total: addPlaces,
    columns: fileColumns(view, whole, (index) => places[index].name),
    tree: {
      key: (row) => row.index,
      children: (row) => row.children,
      startsOpen: ({ index, sum }) =>
        (placeTime(view, sum) >= whole / 3 && !places[index].cut) || (index < chosen && chosen < places[index].end),
    },
  });
}

/**
 * @param {Place[]} places
 * @param {Map<number, Sum>} sums
 * @returns {{roots: PlaceRow[], rows: PlaceRow[]}} The places with a sum, and the folders that they are in.
 */
function folderTree(places, sums) {
  /** @type {Map<number, PlaceRow[]>} */
  const inside = new Map();
  const rows = [];
  for (let index = places.length - 1; index >= 0; index--) {
    const children = inside.get(index)?.reverse() ?? [];
    if (children.length === 0 && !sums.has(index)) continue;
    const own = sums.get(index) ?? new Sum();
    const row = { index, own, children, sum: children.length > 0 ? Sum.of(children).add(own) : own };
    const { parent } = places[index];
    if (!inside.has(parent)) inside.set(parent, []);
    inside.get(parent)?.push(row);
    rows.push(row);
  }
  return { roots: inside.get(-1)?.reverse() ?? [], rows: rows.reverse() };
}

/** @param {View} view */
function showDatasets(view) {
  const { places } = view.run;
  const isDataset = (/** @type {number} */ place) => places[place]?.kind === "dataset";
  const cells = isDatasetChosen(view) ? view.select("place") : view.select();
  const sums = sumsByPlace(view, cells, (cell) => [isDataset(cell.place) ? cell.place : -1, cell.onDataset]);
  separateExtras(view, sums, "dataset");
  for (const [index, sum] of sums) sum.approximate = places[index].approximate ?? false;
  const file = (/** @type {{index: number}} */ { index }) =>
    view.placeNames[places[places[index].extra ? places[index].parent : index].parent];
  const search = searchIn("dataset-search");
  const rows = [...sums]
    .filter(([index, sum]) => !places[index].cut || hasFigures(sum))
    .map(([index, sum]) => ({ index, sum, own: sum, children: [] }))
    .filter((row) => !search || search(`${places[row.index].name} ${file(row)}`));
  const whole = sumOf([...sums.values()], (sum) => placeTime(view, sum));
  const named = rows.filter(({ index }) => !places[index].cut).length;
  byId("dataset-count").textContent = format.plural(named, "dataset") + (named < rows.length ? ", and more" : "");
  datasetTable.show({
    rows,
    total: addPlaces,
    columns: [
      nameColumn(view, "Dataset", (index) => places[index].name),
      timeColumn(view, whole),
      ...libraryColumn(view),
      ...trafficColumns(view),
      ...wholeRunColumns(view),
      { title: "File", isText: true, value: file, show: file },
    ],
  });
}

/** @param {View} view @param {Sum} sum */
function placeTime(view, sum) {
  return view.chosen.call ? sum.time : sum.usedTime;
}

/**
 * @param {View} view
 * @param {string} title
 * @param {(place: number) => string} name
 * @returns {Column<PlaceRow>}
 */
function nameColumn(view, title, name) {
  return {
    title,
    isText: true,
    value: ({ index }) => name(index),
    show: ({ index }) =>
      index < view.firstExtra
        ? view.chooser("table", "place", index, name(index))
        : element("span", { class: "name" }, name(index)),
  };
}

/** @param {View} view @param {number} whole @returns {Column<PlaceRow>} */
function timeColumn(view, whole) {
  return {
    title: "Time",
    value: ({ sum }) => placeTime(view, sum),
    show: ({ sum }) => timeBar(placeTime(view, sum), sum.estimated, whole),
  };
}

/** @param {View} view @returns {Column<PlaceRow>[]} */
function libraryColumn(view) {
  /** @type {Column<PlaceRow>} */
  const column = {
    title: "In libraries",
    help: "The share of the time that was work in a library, and not spent in storage or waiting for other ranks",
    isOptional: true,
    value: ({ sum }) => sum.libraryTime / sum.ownTime || 0,
    show: ({ sum }) =>
      sum.libraryTime > 0 ? format.mark(sum.estimated, format.percent(sum.libraryTime, sum.ownTime)) : "",
  };
  return view.run.seesKernel ? [column] : [];
}

/**
 * @param {View} view
 * @param {number} whole
 * @param {(place: number) => string} name
 * @returns {Column<PlaceRow>[]}
 */
function fileColumns(view, whole, name) {
  const fsType = (/** @type {PlaceRow} */ { index }) => view.run.places[index].fsType ?? "";
  const files = (/** @type {PlaceRow} */ { sum, children }) =>
    sum.files > 1 || children.length > 0 ? format.count(sum.files) : "";
  return [
    nameColumn(view, "Name", name),
    timeColumn(view, whole),
    ...libraryColumn(view),
    { title: "Files", value: ({ sum }) => sum.files, show: files },
    ...trafficColumns(view),
    ...(isDatasetChosen(view) ? [] : wholeRunColumns(view)),
    { title: "File system", isText: true, isOptional: true, value: fsType, show: fsType },
  ];
}

/**
 * These figures cannot be added up from cells, so they exist only for all the calls on one file or dataset.
 * @param {View} view
 * @returns {Column<PlaceRow>[]}
 */
function wholeRunColumns(view) {
  if (view.isNarrowed("place")) return [];
  const place = (/** @type {PlaceRow} */ row) => (row.index < 0 ? undefined : view.run.places[row.index]);
  return [
    {
      title: "Bandwidth",
      help: "Bytes over the wall time in which any call on it was under way",
      isOptional: true,
      value: (row) => place(row)?.rate ?? 0,
      show: (row) => place(row)?.bandwidth ?? "",
    },
    {
      title: "Ranks",
      value: (row) => place(row)?.ranks ?? 0,
      show: (row) => (place(row)?.ranks ? format.count(place(row)?.ranks ?? 0) : ""),
    },
  ];
}

/** @type {Table<Target>} */
const targetTable = new Table("target-table");

/** @param {View} view */
function showTargets({ run }) {
  const rows = run.targets ?? [];
  const moved = (/** @type {Target} */ { read, written }) => read + written;
  const whole = sumOf(rows, moved);
  const bytes = (/** @type {number} */ count) => (count ? format.mark(run.estimated, format.bytes(count)) : "");
  const share = (/** @type {Target} */ row) =>
    element("span", { class: "share", style: `--share:${(100 * moved(row)) / whole}%` }, bytes(moved(row)));
  targetTable.show({
    rows,
    total: (rest) => {
      const [read, written] = [sumOf(rest, (row) => row.read), sumOf(rest, (row) => row.written)];
      return { name: "", mount: "", files: 0, read, written };
    },
    columns: [
      { title: "Target", isText: true, value: (row) => row.name, show: (row) => row.name },
      { title: "Bytes", value: moved, show: share },
      { title: "Share", value: moved, show: (row) => format.percent(moved(row), whole) },
      { title: "Written", isOptional: true, value: (row) => row.written, show: (row) => bytes(row.written) },
      { title: "Read", isOptional: true, value: (row) => row.read, show: (row) => bytes(row.read) },
      { title: "Files", value: (row) => row.files, show: (row) => (row.files ? format.count(row.files) : "") },
      { title: "File system", isText: true, value: (row) => row.mount, show: (row) => row.mount },
    ],
  });
}
