package export

import "iotrace/aggregate/profile"

// Depths counts the calls around each of a part's paths.
func Depths(part *profile.Part) []int {
	depths := make([]int, len(part.Paths))
	for i, path := range part.Paths {
		if path.Parent != profile.NoPath {
			depths[i] = depths[path.Parent] + 1
		}
	}
	return depths
}

// Outermost is true for the calls that only regions enclose.
func Outermost(part *profile.Part) []bool {
	outermost, open := make([]bool, len(part.Paths)), make([]bool, len(part.Paths))
	for i, path := range part.Paths {
		outside := path.Parent == profile.NoPath || open[path.Parent]
		region := part.Functions[path.Function].Layer == profile.LayerRegion
		outermost[i], open[i] = outside && !region, outside && region
	}
	return outermost
}
