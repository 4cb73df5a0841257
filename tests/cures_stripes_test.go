package tests

import (
	"regexp"
	"testing"

	"iotrace/tests/internal/harness"
)

// A stripeFault is a pattern of stripes.c on a layout that does not suit it.
type stripeFault struct {
	pattern, id, evidence, cure string
	stripeSize                  int64
	count                       int
	// made is the pattern that makes the files for one that reads.
	made string
	// cured is the pattern for a cure that changes the program. It is given the advised size.
	cured string
	slow  bool
}

var stripeFaults = []stripeFault{
	{
		pattern: "large", id: "single-stripe", stripeSize: 1 << 20, count: 1,
		evidence: "2 ranks moved 40.0 MiB of this file, which has one stripe. OST 40", cure: "as it keeps its layout.*",
	},
	{
		pattern: "large_reads", made: "large", id: "single-stripe", stripeSize: 1 << 20, count: 1, slow: true,
		evidence: "2 ranks moved 40.0 MiB", cure: "Spread the file.*",
	},
	{
		pattern: "small", id: "wide-stripes", stripeSize: 1 << 20, count: 8,
		evidence: "200 files of 20.0 KiB on average have 8 stripes each", cure: "Remove the old files.*",
	},
	{
		pattern: "small_reads", made: "small", id: "wide-stripes", stripeSize: 1 << 20, count: 8, slow: true,
		evidence: "200 files of 20.0 KiB", cure: "lfs migrate -c 1 FILE.*",
	},
	{
		pattern: "pieces", id: "shared-stripes", stripeSize: 1 << 20, count: 4,
		evidence: "64 writes of 128 KiB on average, and 2.0 ranks wrote into each", cure: "make each a stripe.*",
	},
	{
		pattern: "pieces", cured: "sized", id: "shared-stripes", stripeSize: 1 << 20, count: 4, slow: true,
		evidence: "64 writes of 128 KiB", cure: `write whole stripes: \S+`,
	},
	{
		pattern: "mpi_pieces", cured: "mpi_pieces", id: "shared-stripes", stripeSize: 1 << 20, count: 4, slow: true,
		evidence: "62 writes of 128 KiB", cure: `striping_unit=[%\w]+`,
	},
	{
		pattern: "shifted", cured: "sized", id: "misaligned-access", stripeSize: 128 << 10, count: 4,
		evidence: "did not start on a stripe of 128 KiB", cure: `starts at a multiple of \S+`,
	},
}

func (f stripeFault) trace(t *testing.T, size ...string) (report harness.Report, folder string) {
	storage, w := mountLustre(t, plainLayout(f.stripeSize, f.count)), harness.NewWorkspace(t)
	if f.made != "" {
		w.AsOrdinaryUser(w.Command(stripesCommand(t, storage.Path("out"), f.made))).Start().Succeed()
	}
	command := stripesCommand(t, storage.Path("out"), f.pattern)
	if f.pattern == "mpi_pieces" {
		command = harness.Args("env", "OMPI_MCA_io=romio321", command)
	}
	return w.TraceSteady("--", command, size).Report, storage.Dir
}

var lfsCommand = regexp.MustCompile(`lfs (?:setstripe|migrate) -([cS]) (\d+)K? (/\S+?)(/out)?$`)

func (f stripeFault) prove(t *testing.T) {
	faulty, folder := f.trace(t)
	expectFindings(t, faulty, f.id)
	harness.Contains(t, faulty.Findings[0].Text, f.evidence)
	expectPrinted(t, f.cure, faulty.Findings[0].Advice)
	cure := regexp.MustCompile(f.cure).FindString(faulty.Findings[0].Advice)
	var size []string
	switch advised := lfsCommand.FindStringSubmatch(cure); {
	case f.cured != "":
		f.pattern, size = f.cured, regexp.MustCompile(`\d+`).FindAllString(cure, 1)
	case advised == nil || advised[3] != folder:
		t.Fatalf("no command for %s in %q", folder, cure)
	case advised[1] == "c":
		f.count = harness.Number[int](t, advised[2])
	default:
		f.stripeSize = harness.Number[int64](t, advised[2]) << 10
	}
	cured, _ := f.trace(t, size...)
	expectFindings(t, cured)
}

func proveStripeCures(t *testing.T, slow bool) {
	for _, f := range stripeFaults {
		if f.slow == slow {
			t.Run(f.pattern, func(t *testing.T) {
				t.Parallel()
				f.prove(t)
			})
		}
	}
}

func TestLustresFindingsEndWithTheLayoutThatTheyAdvise(t *testing.T) { proveStripeCures(t, false) }

func TestMoreCuresWorkOnLustre(t *testing.T) {
	requireLong(t)
	proveStripeCures(t, true)
}
