// The JSON form of the Go type charts. A chart with nothing to show is absent.

declare const echarts: typeof import("echarts");

interface Charts {
  split?: Bar[];
  frames?: Frame[];
  heat?: Grid;
  sizes?: Histogram;
  latencies?: Histogram;
  matrix?: Grid;
}

interface Bar {
  name: string;
  parts: { name: string; share: number; tip: string }[];
}

interface Frame {
  label: string;
  layer: string;
  tip: string;
  depth: number;
  start: number;
  end: number;
}

interface Grid {
  columnTitle: string;
  rowTitle: string;
  columns: string[];
  rows: string[];
  cells: [column: number, row: number, value: number][];
  most: number;
  mostLabel: string;
}

interface Histogram {
  slots: string[];
  layers: { name: string; counts: number[] }[];
}
