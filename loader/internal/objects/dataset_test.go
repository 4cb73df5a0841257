package objects

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"iotrace/aggregate/profile"
)

// The script writes datasets with every kind of chunk index, and prints what HDF5 itself says of them.
const writeDatasets = `
import h5py, json, sys, numpy
n, said = int(sys.argv[3]), []
with h5py.File(sys.argv[1], "w", libver=sys.argv[2], userblock_size=512) as f:
    f["type"], f["scalar"], f["a/b/plain"] = numpy.dtype("i2"), 1.5, numpy.ones((3, 5), "f4")
    f.create_dataset("unwritten", (9,), f["type"], fillvalue=3)
    f.create_dataset("no chunks yet", (9,), "i1", chunks=(2,))
    early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    f.create_dataset("implicit", (9, 7), "i4", chunks=(2, 3), dcpl=early)
    for packed in {}, dict(compression=3, shuffle=True), dict(compression="lzf", fletcher32=True):
        for kind, most in ("fixed", (n, 6)), ("extensible", (None, 6)), ("tree", (None, None)):
            d = f.create_dataset(f"{kind} {list(packed)}", (n, 6), "i4", chunks=(1, 4), maxshape=most, **packed)
            d[:n // 100], d[-40:] = numpy.arange(n // 100 * 6).reshape(-1, 6), 7
        f.create_dataset(f"single {list(packed)}", data=numpy.arange(99), chunks=(99,), **packed)
with h5py.File(sys.argv[1]) as f:
    def describe(name, d):
        if isinstance(d, h5py.Dataset):
            plist = d.id.get_create_plist()
            filters = [plist.get_filter(i) for i in range(plist.get_nfilters())]
            said.append(dict(
                Object=d.name, Shape=d.shape, ElementSize=d.dtype.itemsize, Chunk=d.chunks,
                Layout="chunked" if d.chunks else "contiguous", StoredBytes=d.id.get_storage_size(),
                StoredChunks=d.id.get_num_chunks() if d.chunks else 0,
                Filled=plist.get_fill_time() == h5py.h5d.FILL_TIME_ALLOC or bool(d.fillvalue),
                Filters=[dict(Name=s[3].decode(), Level=s[2][0] if s[0] == 1 else 0) for s in filters]))
    f.visititems(describe)
print(json.dumps(said))
`

func writtenDatasets(t *testing.T, version, rows string) (file []byte, paths []string, want []profile.Dataset) {
	t.Helper()
	file = run(t, writeDatasets, version, rows, &want)
	for _, dataset := range want {
		paths = append(paths, dataset.Object)
	}
	return file, append(paths, "/a", "/type", "/missing"), want
}

func TestDatasetsAreAsHDF5DescribesThem(t *testing.T) {
	for _, version := range []string{"earliest", "latest"} {
		// So many rows need pages in both kinds of array.
		file, paths, want := writtenDatasets(t, version, "70000")
		got := Describe(bytes.NewReader(file), paths, time.Time{})
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s format: %.3000s", version, diff)
		}
		if late := Describe(bytes.NewReader(file), paths, time.Unix(1, 0)); len(late) > 0 {
			t.Errorf("%s format: %d datasets were read past the deadline", version, len(late))
		}
	}
}

func TestADamagedDatasetIsSoundOrLeftOut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, version := range []string{"earliest", "latest"} {
		file, paths, _ := writtenDatasets(t, version, "100")
		for range 200 {
			damaged := bytes.Clone(file)
			for range 1 + random.IntN(300) {
				damaged[random.IntN(len(damaged))] = byte(random.IntN(256))
			}
			damaged = damaged[:len(damaged)-random.IntN(2)*random.IntN(len(damaged))]
			for _, d := range Describe(bytes.NewReader(damaged), paths, time.Time{}) {
				if d.StoredBytes < -1 || d.Layout == profile.LayoutChunked && len(d.Chunk) != len(d.Shape) {
					t.Fatalf("got %+v", d)
				}
			}
		}
	}
}
