// The data that the Go package packs into a page. Times are nanoseconds, and moments count from the run's start.

declare const echarts: typeof import("echarts");

interface Report {
  run: Run;
  cells: PackedCell[];
  extras: PackedExtra[];
}

interface Run {
  groups: RankGroup[];
  /** Both trees are in preorder, so a subtree is the entries from an index up to its `end`. */
  paths: CallPath[];
  places: Place[];
  /** From the top of the I/O stack to its bottom. Each name is a colour of page.css. */
  layers: { name: string; label: string }[];
  /** The titles of the findings that can be chosen. Bit i of a cell's `findings` stands for the ith. */
  findings: string[];
  timeline: Timeline;
  messages: Messages;
  targets: Target[] | null;
  sizeSlots: string[];
  latencySlots: string[];
  estimated: boolean;
  /** Without the system calls, the time in storage cannot be told from that in a library. */
  seesKernel: boolean;
}

/** The ranks with the indexes `first` to `first + count - 1`. */
interface RankRange {
  name: string;
  first: number;
  count: number;
}

/** One rank or, in a large job, neighbouring ranks with their times added up. */
interface RankGroup extends RankRange {
  host: string;
  wall: number;
  io: number;
  mpi: number;
  compute: number;
  signal: number;
}

type Kind = "write" | "read" | "metadata";

interface CallPath {
  name: string;
  layer: string;
  parent: number;
  end: number;
  /** Only for an I/O call that the program itself made. */
  kind?: Kind;
  /** True for an I/O call, and for the calls inside one. */
  inIO: boolean;
  isSystemCall: boolean;
  untimed: boolean;
  /** Over single ranks, which the cells do not give where ranks are grouped. */
  spread?: Spread;
}

interface Spread {
  min: number;
  mean: number;
  max: number;
  /** The group of the rank that took longest. */
  slowest: number;
  /** True if `min` and `max` are the means of groups of ranks. */
  ofMeans?: boolean;
}

interface Place {
  name: string;
  kind: "folder" | "file" | "dataset";
  parent: number;
  end: number;
  /** For a place that stands for the names past a limit, how many those are. Of datasets it is a lower bound. */
  cut?: number;
  fsType?: string;
  ranks?: number;
  /** In bytes per second, and as text. */
  rate?: number;
  bandwidth?: string;
  /** True if some of its bytes may be those of its neighbours in the file. */
  approximate?: boolean;
  /** A script adds such a place for each extra name, with the figures of the whole run. */
  extra?: { calls: number; estimated: boolean; usage: Usage };
}

interface Target {
  name: string;
  mount: string;
  files: number;
  read: number;
  written: number;
}

/** What a cell adds to the figures of its file or its dataset. */
type Usage = [
  time: number, reads: number, writes: number, read: number, written: number,
  unknownReads: number, unknownWrites: number,
];

/** The calls of one group of ranks on one path and place. An index is -1 where there is none. */
type PackedCell = [
  group: number, path: number, place: number, findings: number,
  calls: number, errors: number, time: number, self: number, longest: number, bytes: number, unknownSizes: number,
  first: number, last: number, estimated: boolean,
  onFile: Usage | null, onDataset: Usage | null, histograms: [sizes: number[], latencies: number[]] | null,
  causes: Causes | null,
];

/** Parts of a cell's self time. The rest is the kernel's for a system call, and otherwise its library's. */
type Causes = [
  locks: number, ranks: number, filters: number, conversion: number, selections: number, formatting: number,
];

/** One of the names that a place with `cut` adds up. */
type PackedExtra = [place: number, name: string, calls: number, estimated: boolean, usage: Usage];

interface Timeline {
  binWidth: number;
  bins: number;
  /** False for a profile that has only the total I/O time of each interval. */
  hasKinds: boolean;
  bands: Band[];
}

type Bin = [time: number, readTime: number, writeTime: number, read: number, written: number];

interface Band extends RankRange {
  bins: Bin[];
  /** A script sets these: the bins without those in which no chosen call can have run. */
  chosen?: Bin[];
  /** The time during which a call that never returned was under way. */
  stalled?: [from: number, to: number];
}

interface Messages {
  ranges: RankRange[];
  pairs: Pair[];
}

/** `from` and `to` index the ranges. */
interface Pair {
  from: number;
  to: number;
  messages: number;
  bytes: number;
  unknownSizes: number;
}

interface Comparison {
  paths: Change[];
  files: Change[];
  timelines: [before: Timeline, after: Timeline];
}

interface Change {
  name: string;
  nameBefore?: string;
  percent: string;
  before: Side;
  after: Side;
}

interface Side {
  time: number;
  calls: number;
  bytes: number;
  someUnknown: boolean;
  estimated: boolean;
}
