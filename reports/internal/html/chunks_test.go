package html

import (
	"math/rand/v2"
	"testing"
)

func TestTouchedChunksAreThoseOfTheElements(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		d := dimension{chunk: 1 + random.Int64N(9), start: random.Int64N(20), count: 1 + random.Int64N(6)}
		d.block = 1 + random.Int64N(7)
		d.stride = d.block + random.Int64N(20)
		touched := map[int64]bool{}
		for i := range d.count * d.block {
			touched[(d.start+i/d.block*d.stride+i%d.block)/d.chunk] = true
		}
		if got := d.touchedChunks(); got != int64(len(touched)) {
			t.Fatalf("%#v touches %d chunks, not %d", d, len(touched), got)
		}
		for chunk := range d.end()/d.chunk + 3 {
			if d.touches(chunk*d.chunk, (chunk+1)*d.chunk) != touched[chunk] {
				t.Fatalf("%#v is wrong about chunk %d", d, chunk)
			}
		}
	}
}
