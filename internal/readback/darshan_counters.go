package readback

import "strings"

// A layout names the 64-bit fields of a module's record after its ID and rank.
// Those that begin with F_ are floating-point.
type layout struct {
	module  string
	id      int
	version uint32
	fields  []string
}

// each spells a pattern once for each word, which replaces the *.
func each(pattern, words string) string {
	var names []string
	for word := range strings.FieldsSeq(words) {
		names = append(names, strings.ReplaceAll(pattern, "*", word))
	}
	return strings.Join(names, " ")
}

func fields(lists ...string) []string { return strings.Fields(strings.Join(lists, " ")) }

const (
	slots    = "0_100 100_1K 1K_10K 10K_100K 100K_1M 1M_4M 4M_10M 10M_100M 100M_1G 1G_PLUS"
	four     = "1 2 3 4"
	five     = "1 2 3 4 5"
	maxSizes = "MAX_READ_TIME_SIZE MAX_WRITE_TIME_SIZE"
)

var (
	accesses = each("ACCESS*_ACCESS", four) + " " + each("ACCESS*_COUNT", four)
	aggSizes = each("SIZE_READ_AGG_*", slots) + " " + each("SIZE_WRITE_AGG_*", slots)
	ending   = strings.Join([]string{
		each("*_RANK *_RANK_BYTES", "FASTEST SLOWEST"),
		each("F_*_START_TIMESTAMP", "OPEN READ WRITE CLOSE"), each("F_*_END_TIMESTAMP", "OPEN READ WRITE CLOSE"),
		each("F_*_TIME", "READ WRITE META MAX_READ MAX_WRITE FASTEST_RANK SLOWEST_RANK"),
		each("F_VARIANCE_RANK_*", "TIME BYTES"),
	}, " ")

	layouts = []layout{
		{"POSIX", 1, 4, fields(
			"OPENS FILENOS DUPS READS WRITES SEEKS STATS MMAPS FSYNCS FDSYNCS RENAME_SOURCES RENAME_TARGETS "+
				"RENAMED_FROM MODE",
			"BYTES_READ BYTES_WRITTEN MAX_BYTE_READ MAX_BYTE_WRITTEN CONSEC_READS CONSEC_WRITES SEQ_READS SEQ_WRITES",
			"RW_SWITCHES MEM_NOT_ALIGNED MEM_ALIGNMENT FILE_NOT_ALIGNED FILE_ALIGNMENT", maxSizes,
			each("SIZE_READ_*", slots), each("SIZE_WRITE_*", slots), each("STRIDE*_STRIDE", four),
			each("STRIDE*_COUNT", four),
			accesses, ending)},
		{"MPIIO", 2, 3, fields(
			"INDEP_OPENS COLL_OPENS", each("*_READS *_WRITES", "INDEP COLL SPLIT NB"),
			"SYNCS HINTS VIEWS MODE BYTES_READ BYTES_WRITTEN RW_SWITCHES", maxSizes, aggSizes, accesses, ending)},
		{"H5F", 3, 3, fields(
			"OPENS FLUSHES USE_MPIIO", each("F_OPEN_*_TIMESTAMP F_CLOSE_*_TIMESTAMP", "START END"), "F_META_TIME")},
		{"H5D", 4, 2, fields(
			"FILE_REC_ID OPENS READS WRITES FLUSHES BYTES_READ BYTES_WRITTEN RW_SWITCHES",
			each("*_SELECTS", "REGULAR_HYPERSLAB IRREGULAR_HYPERSLAB POINT"), maxSizes, aggSizes,
			each("ACCESS*_ACCESS "+strings.ReplaceAll(each("ACCESS#_LENGTH_D*", five)+" "+each("ACCESS#_STRIDE_D*",
				five), "#", "*"), four),
			each("ACCESS*_COUNT", four), "DATASPACE_NDIMS DATASPACE_NPOINTS DATATYPE_SIZE", each("CHUNK_SIZE_D*", five),
			"USE_MPIIO_COLLECTIVE USE_DEPRECATED", ending)},
	}
)
