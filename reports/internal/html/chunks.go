package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/text"
)

// A drawing shows mostChunks in each direction, and a selection's blocks singly if there are at most mostBlocks.
const mostChunks, mostBlocks = 24, 48

// A chunkDrawing shows one call's selection over a dataset's chunks, in two of its dimensions.
type chunkDrawing struct {
	Down, Across axis
	// Selected is false where the selection is unknown, and Outlined where only the box around it is known.
	Selected, Outlined bool
	Caption            []string
}

// An axis is one dimension of a drawing. Its pieces are in percent of the drawing's size.
type axis struct {
	Chunks, Touched, Selected []piece
	// Inside is how far the dataset reaches, since its last chunk may reach further.
	Inside float64
}

type piece struct{ Start, Length float64 }

// boxes is an SVG path with a box wherever a row and a column cross.
func boxes(rows, columns []piece) string {
	var path strings.Builder
	for _, row := range rows {
		for _, column := range columns {
			fmt.Fprintf(&path, "M%.4g %.4gh%.4gv%.4gh-%.4[3]gz", column.Start, row.Start, column.Length, row.Length)
		}
	}
	return path.String()
}

// A dimension has count blocks of a selection, whose starts lie stride apart. Without a selection, count is 0.
type dimension struct {
	number, length, chunk       int64
	start, stride, count, block int64
}

func (d dimension) end() int64 { return d.start + (d.count-1)*d.stride + d.block }

// touches is true if a block has an element from one up to another.
func (d dimension) touches(from, to int64) bool {
	first := max(from-d.start-d.block+d.stride, 0) / d.stride
	return first < d.count && d.start+first*d.stride < to
}

// touchedChunks counts those that hold a selected element. It gives 0 where that would take long.
func (d dimension) touchedChunks() (chunks int64) {
	const mostCounted = 1 << 20
	spanned := func(from, to int64) int64 { return (to-1)/d.chunk - from/d.chunk + 1 }
	if d.count > 0 && (d.count == 1 || d.stride-d.block < d.chunk) {
		return spanned(d.start, d.end())
	}
	for i := int64(0); i < d.count && d.count <= mostCounted; i++ {
		chunks += spanned(d.start+i*d.stride, d.start+i*d.stride+d.block)
	}
	return chunks
}

// waste says how many times more the touched chunks hold than is selected or, without a selection, than exists.
func (d dimension) waste() float64 {
	if d.count == 0 {
		return max(float64(d.chunk)/float64(d.length), 1)
	}
	return float64(d.touchedChunks()) * float64(d.chunk) / (float64(d.count) * float64(d.block))
}

// window returns the elements that are drawn: all, or whole chunks from just before the selection.
func (d dimension) window() (from, to int64) {
	chunks := (d.length-1)/d.chunk + 1
	first := max(min(d.start/d.chunk-1, chunks-mostChunks), 0)
	return first * d.chunk, min(first+mostChunks, chunks) * d.chunk
}

func (d dimension) axis() (s axis) {
	from, to := d.window()
	percent := func(element int64) float64 {
		return float64(int(1e4*float64(min(max(element, from), to)-from)/float64(to-from))) / 100
	}
	between := func(start, end int64) piece { return piece{percent(start), percent(end) - percent(start)} }
	s.Inside = percent(d.length)
	for start := from; start < to; start += d.chunk {
		if s.Chunks = append(s.Chunks, between(start, start+d.chunk)); d.touches(start, start+d.chunk) {
			s.Touched = append(s.Touched, between(start, start+d.chunk))
		}
	}
	// Blocks too close to tell apart are drawn further apart, so that they still look like stripes.
	shown := min(d.count, max(to-d.start-1, 0)/d.stride+1)
	for i := int64(0); i < shown; i += (shown-1)/mostBlocks + 1 {
		s.Selected = append(s.Selected, between(d.start+i*d.stride, d.start+i*d.stride+d.block))
	}
	return s
}

func (d dimension) String() string {
	if from, to := d.window(); from > 0 || to < d.length {
		return fmt.Sprintf("dimension %d, indexes %s to %s of %s",
			d.number, text.Count(from), text.Count(min(to, d.length)-1), text.Count(d.length))
	}
	return fmt.Sprintf("dimension %d, all %s", d.number, text.Plural(int(d.length), "value"))
}

// dimensionsOf returns nil for a dataset that has no chunks or no values, and leaves out a selection that cannot be.
func dimensionsOf(stored *profile.Dataset, selection *profile.Selection) (all []dimension) {
	const largest = 1 << 50
	isSound := func(numbers []int64, least int64) bool {
		return len(numbers) == len(stored.Shape) &&
			!slices.ContainsFunc(numbers, func(n int64) bool { return n < least || n > largest })
	}
	if !isSound(stored.Shape, 1) || !isSound(stored.Chunk, 1) {
		return nil
	}
	isKnown := selection != nil && isSound(selection.Start, 0) && isSound(selection.Stride, 0) &&
		isSound(selection.Count, 1) && isSound(selection.Block, 1)
	for i, length := range stored.Shape {
		d := dimension{number: int64(i), length: length, chunk: stored.Chunk[i], stride: 1}
		if isKnown {
			d.start, d.count, d.block = selection.Start[i], selection.Count[i], selection.Block[i]
			if d.stride = max(selection.Stride[i], d.block); d.count > largest/d.stride {
				return dimensionsOf(stored, nil)
			} else if d.stride == d.block {
				d.count, d.block, d.stride = 1, d.count*d.block, d.count*d.block
			}
		}
		all = append(all, d)
	}
	return all
}

// drawChunks returns nil unless the finding speaks of the chunks of a dataset whose layout is known.
func drawChunks(f findings.Finding) *chunkDrawing {
	if f.Call == nil || f.Call.Dataset() == nil || f.Call.Dataset().Storage == nil ||
		!strings.Contains(f.Title+f.Text+f.Advice, "chunk") {
		return nil
	}
	stored, caller := f.Call.Dataset().Storage, f.Call.Path.Caller()
	selection, verb := stored.TypicalWrite, "write"
	if caller.Op == profile.OpRead {
		selection, verb = stored.TypicalRead, "read"
	}
	all := dimensionsOf(stored, selection)
	if all == nil {
		return nil
	}
	drawing := &chunkDrawing{Selected: all[0].count > 0}
	drawing.Outlined = drawing.Selected && selection.Kind != profile.SelectionRegular
	drawing.Caption = []string{
		fmt.Sprintf("The dataset has %s values, in chunks of %s.", shapeOf(stored.Shape), shapeOf(stored.Chunk)),
		describeSelection(all, selection, verb, drawing),
	}
	if len(all) == 1 {
		drawing.Down = dimension{length: 1, chunk: 1, stride: 1, count: min(all[0].count, 1), block: 1}.axis()
		drawing.Across, drawing.Caption = all[0].axis(), append(drawing.Caption, fmt.Sprintf("Across: %v.", all[0]))
		return drawing
	}
	down, across := mostTelling(all)
	drawing.Down, drawing.Across = down.axis(), across.axis()
	drawing.Caption = append(drawing.Caption, fmt.Sprintf("Down: %v. Across: %v.", down, across))
	return drawing
}

// mostTelling returns the dimension in which most is wasted and the one in which most chunks are touched, in C order.
func mostTelling(all []dimension) (down, across dimension) {
	// Of equals, the last dimensions are the ones that people picture.
	others := slices.Clone(all)
	slices.Reverse(others)
	take := func(weight func(dimension) float64) dimension {
		taken := slices.MaxFunc(others, func(a, b dimension) int { return cmp.Compare(weight(a), weight(b)) })
		others = slices.DeleteFunc(others, func(d dimension) bool { return d.number == taken.number })
		return taken
	}
	across = take(dimension.waste)
	down = take(func(d dimension) float64 { return float64(d.touchedChunks()) + 1 - 1/max(d.waste(), 1) })
	if down.number > across.number {
		return across, down
	}
	return down, across
}

func describeSelection(all []dimension, selection *profile.Selection, verb string, drawing *chunkDrawing) string {
	switch {
	case !drawing.Selected:
		return "Where the calls' selections lie is not known. With --engine inprocess, it is known more often."
	case drawing.Outlined:
		return fmt.Sprintf("A typical %s selected %s scattered within the outline.",
			verb, text.Plural(int(selection.Elements), "value"))
	}
	var shape []int64
	chunks, used := 1.0, 1.0
	for _, d := range all {
		shape, chunks, used = append(shape, d.count*d.block), chunks*float64(d.touchedChunks()), used/d.waste()
	}
	sentence := fmt.Sprintf("A typical %s selected %s values", verb, shapeOf(shape))
	if chunks > 0 && chunks < 1<<50 {
		sentence += fmt.Sprintf(", which are %s of the %s that it touched",
			text.Percent(max(int64(used*1e12), 1), 1e12), text.Plural(int(chunks), "chunk"))
	}
	return sentence + "."
}

func shapeOf(lengths []int64) string {
	words := make([]string, len(lengths))
	for i, length := range lengths {
		words[i] = text.Count(length)
	}
	return strings.Join(words, " × ")
}
