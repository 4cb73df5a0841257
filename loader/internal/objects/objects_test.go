package objects

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"iotrace/internal/testenv"
)

// The script writes a file with groups of every form, and prints what HDF5 itself says of their addresses.
const writeGroups = `
import h5py, json, struct, sys, numpy
with h5py.File(sys.argv[1], "w", libver=sys.argv[2], userblock_size=1024) as f:
    for name, members in ("few", 3), ("some", 40), ("deep/er/many", int(sys.argv[3])):
        group = f.create_group(name, track_order=name == "some")
        group["soft"] = h5py.SoftLink("/few")
        for i in range(members):
            group.create_group("member %d of a group with long names" % i)
    data = f.create_dataset("few/data", data=range(9))
    regions = f.create_dataset("regions", data=[data.regionref[2:4]], dtype=h5py.regionref_dtype)
    raw = numpy.zeros(12, "u1")
    regions.id.read(h5py.h5s.ALL, h5py.h5s.ALL, raw, h5py.h5t.STD_REF_DSETREG)
    paths = {h5py.h5o.get_info(f["/"].id).addr: "/"}
    f.visititems(lambda name, o: paths.update({h5py.h5o.get_info(o.id).addr: "/" + name}))
    print(json.dumps({"Paths": paths, "Region": struct.unpack("<QI", raw.tobytes())}))
`

type groups struct {
	Paths  map[uint64]string
	Region [2]uint64
	file   []byte
	wanted map[uint64]bool
}

// run returns the file that a script writes, and decodes what it prints into said.
func run(t *testing.T, script, version, size string, said any) (file []byte) {
	t.Helper()
	const python = "/usr/bin/python3"
	testenv.Require(t, exec.Command(python, "-c", "import h5py").Run() == nil, "h5py is missing: run make setup")
	path := filepath.Join(t.TempDir(), "file.h5")
	output, err := exec.Command(python, "-c", script, path, version, size).Output()
	if err == nil {
		err = json.Unmarshal(output, said)
	}
	if err == nil {
		file, err = os.ReadFile(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func written(t *testing.T, version, members string) (g groups) {
	t.Helper()
	g.file = run(t, writeGroups, version, members, &g)
	g.wanted = map[uint64]bool{}
	for address := range g.Paths {
		g.wanted[address] = true
	}
	return g
}

func TestPathsAreThoseThatHDF5Gives(t *testing.T) {
	for _, version := range []string{"earliest", "latest"} {
		// So many need a B-tree of three levels, and indirect blocks inside the heap's root.
		g := written(t, version, "12000")
		file := OpenHDF5(bytes.NewReader(g.file))
		if diff := cmp.Diff(g.Paths, file.Paths(g.wanted)); diff != "" {
			t.Errorf("%s format: %.1000s", version, diff)
		}
		if got := g.Paths[file.Region(g.Region[0], g.Region[1])]; got != "/few/data" {
			t.Errorf("%s format: the region lies in %q", version, got)
		}
	}
}

func TestADamagedFileEndsTheSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, version := range []string{"earliest", "latest"} {
		g := written(t, version, "60")
		for range 500 {
			damaged := bytes.Clone(g.file)
			for range 1 + random.IntN(300) {
				damaged[random.IntN(len(damaged))] = byte(random.IntN(256))
			}
			damaged = damaged[:len(damaged)-random.IntN(2)*random.IntN(len(damaged))]
			if file := OpenHDF5(bytes.NewReader(damaged)); file != nil {
				file.budget = 1 << 20
				file.Region(g.Region[0], g.Region[1])
				if found := file.Paths(g.wanted); len(found) > len(g.wanted) {
					t.Fatalf("%d objects were found of %d", len(found), len(g.wanted))
				}
			}
		}
	}
}
