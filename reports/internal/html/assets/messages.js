// Who sent how much to whom.
"use strict";

/** @type {Table<Pair>} */
const pairTable = new Table("pair-table");

/** @param {View} view @param {Chart} chart */
function showMessages(view, chart) {
  const { ranges } = view.run.messages;
  const chosen = joinRanges(view.groups);
  const isChosen = ranges.map((range) => overlap(range, chosen));
  const pairs = view.run.messages.pairs.filter(({ from, to }) => isChosen[from] || isChosen[to]);
  const most = Math.max(0, ...pairs.map((pair) => pair.bytes));
  const bytes = (/** @type {Pair} */ pair) => format.bytes(pair.bytes, pair.unknownSizes);

  const paint = picture((pen, width, height) => {
    const faintest = 0.15;
    const x = (/** @type {number} */ column) => Math.round((column * width) / ranges.length);
    const y = (/** @type {number} */ row) => Math.round((row * height) / ranges.length);
    pen.fillStyle = colour("message");
    for (const { from, to, bytes } of pairs) {
      pen.globalAlpha = faintest + (1 - faintest) * (bytes / most || 0);
      pen.fillRect(x(to), y(from), x(to + 1) - x(to), y(from + 1) - y(from));
    }
  });
  byId("matrix-legend").replaceChildren(...legend([["message", `the strongest colour is ${format.bytes(most)}`]]));
  chart.show({
    columns: ranges.length,
    rows: ranges.length,
    height: Math.min(48 * ranges.length, 320),
    option: {
      xAxis: categoryAxis("receiver", ranges.map(firstRank)), yAxis: rankRows("sender", ranges), series: paint,
    },
    describe: (to, from) => {
      const pair = view.run.messages.pairs.find((pair) => pair.from === from && pair.to === to);
      const sent = pair ? `${bytes(pair)} in ${format.plural(pair.messages, "message")}` : "nothing";
      return `${rankLabel(ranges[from])} to ${rankLabel(ranges[to])}: ${sent}`;
    },
    pick: (_, from) => view.chooseRanks(ranges[from]),
  });

  /** @type {(title: string, end: "from" | "to") => Column<Pair>} */
  const rank = (title, end) => ({
    title, isText: true, value: (pair) => firstRank(ranges[pair[end]]), show: (pair) => ranges[pair[end]].name,
  });
  pairTable.show({
    rows: pairs,
    columns: [
      rank("Sender", "from"),
      rank("Receiver", "to"),
      { title: "Bytes", value: (pair) => pair.bytes, show: bytes },
      { title: "Messages", value: (pair) => pair.messages, show: (pair) => format.count(pair.messages) },
    ],
    total: (rest) => ({
      from: -1, to: -1, bytes: sumOf(rest, (pair) => pair.bytes), messages: sumOf(rest, (pair) => pair.messages),
      unknownSizes: sumOf(rest, (pair) => pair.unknownSizes),
    }),
  });
}
