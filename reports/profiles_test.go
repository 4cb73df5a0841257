package reports_test

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/sample"
)

const (
	us = int64(1e3)
	ms = int64(1e6)
)

type row = profile.Row

// checkpoint is a whole run of four ranks on two hosts, of which rank 3 is late.
func checkpoint() []*sample.Part {
	const file = "/scratch/run/checkpoint.h5"
	parts := []*sample.Part{sample.NewPart("node1"), sample.NewPart("node2")}
	for _, part := range parts {
		part.Layers = append(part.Layers, profile.LayerMPI)
		part.CallCost, part.SyscallCost, part.ClockUncertainty = 3*us, us, 250*us
	}
	parts[0].Process("", profile.NoRank).Call("write", "/scratch/run/staged.dat", "",
		row{Time: 90 * ms, Bytes: 7 << 20})
	for rank := range 4 {
		late := int64(rank / 3)
		p := parts[rank/2].Rank(rank)
		p.Init, p.Finalize = profile.Span{Start: 100 * ms, End: 400 * ms},
			profile.Span{Start: 9800 * ms, End: 9950 * ms}
		p.Overhead = 12 * ms
		p.Call("read", "/scratch/run/input.txt", "", row{
			Calls: 2, First: 10 * ms, Time: 40 * us, Bytes: 600, Sequential: 2, Consecutive: 2, Aligned: 1,
		})
		p.Call("MPI_Init", "", "", row{First: 100 * ms, Time: 300 * ms})
		p.Call("MPI_Finalize", "", "", row{First: 9800 * ms, Time: 150 * ms})
		p.Call("MPI_Send", "", "", row{Calls: 9, First: 500 * ms, Time: 2 * ms, Bytes: 9000})
		p.Call("@save", "", "", row{First: 5000 * ms, Time: (3700 - 2000*late) * ms})
		p.Call("@save > H5Fcreate", file, "", row{First: 5000 * ms, Time: 30 * ms})
		p.Call("@save > H5Fcreate > MPI_File_set_size", file, "", row{First: 5000 * ms, Time: ms})
		p.Call("@save > H5Dwrite", file, "/pressure", row{
			Calls: 2, First: 5100 * ms, Time: (3000 - 2000*late) * ms, Bytes: 512 << 20, CollectiveAsked: 2,
		})
		p.Call("@save > H5Dwrite > MPI_File_write_at_all", file, "/pressure",
			row{
				Calls: 2, First: 5100 * ms, Time: (2990 - 2000*late) * ms, Bytes: 512 << 20,
				StartSum: (11000 + 2000*late) * ms,
			})
		p.Call("@save > H5Dwrite > MPI_File_write_at_all > MPI_Allreduce", file, "/pressure", row{
			Calls: 2, First: 5100 * ms, Time: (2010 - 2000*late) * ms, Bytes: 16,
		})
		p.Call("@save > H5Dwrite > MPI_File_write_at_all > pwrite64", file, "/pressure",
			row{
				Calls: 32, First: 7100 * ms, Time: 950 * ms, Bytes: 512 << 20, Sequential: 32, Consecutive: 30,
				Aligned: 32,
			})
		p.Call("@save > H5Idec_ref=H5Fclose", file, "", row{First: 8100 * ms, Time: 10 * ms, Bytes: 500 << 10})
		p.Call("@save > H5Idec_ref=H5Fclose > MPI_File_write_at", file, "", row{
			Calls: 500, First: 8100 * ms, Time: 8 * ms, Bytes: 500 << 10,
		})
		p.Call("@save > H5Idec_ref=H5Fclose > MPI_File_write_at > pwrite64", file, "", row{
			Calls: 500, First: 8100 * ms, Time: 5 * ms, Bytes: 500 << 10,
		})
		p.Call("@save > H5Idec_ref=H5Fclose > H5FD_truncate", file, "", row{First: 8108 * ms, Time: 900 * us})
		p.Call("@save > H5Idec_ref=H5Fclose > H5FD_truncate > MPI_File_set_size", file, "",
			row{First: 8108 * ms, Time: 700 * us})
		p.Call("@save > H5Idec_ref=H5Fclose > MPI_File_close", file, "", row{First: 8109 * ms, Time: 500 * us})
		p.BinWidth, p.Bins = 1<<32,
			[]profile.Bin{{Time: 40 * us, Read: 600}, {Time: (3040 - 2000*late) * ms, Written: 512<<20 + 500<<10}}
		// The ranks form a ring in a communicator that reverses their order.
		p.Groups = []profile.Group{{ID: 9, Parent: profile.WorldGroup, Kind: profile.GroupSplit, Key: int32(-rank)}}
		p.Sends = []profile.Sends{{Group: 9, Peer: int32((4 - rank) % 4), Messages: 9, Bytes: 9000, Smallest: 1000,
			Largest: 1000, First: 500 * ms, Last: 600 * ms}}
		p.MessageSizes = []profile.Slot{{Index: 10, Count: 9}}
	}
	return parts
}

const hostileName = "=cmd|\"<b>'\n\x1b[31m\u202e\xff" +
	"/長い名前/a-very-long-folder-name-that-goes-on/and-on-and-on-and-on/data.h5"

// troubled has all that can be wrong with a profile, and two jobs.
func troubled() []*sample.Part {
	part := sample.NewPart("node\x1b1")
	part.Final, part.ExitStatus, part.Command = false, nil, []string{"sh", "-c", "echo '\x1b'"}
	part.Layers = append(part.Layers, profile.LayerMPI)
	part.Jobs = []profile.Job{{ID: sample.Job, Size: 8, Ranks: []int{0, 4}}, {ID: "serial", Size: 1, Ranks: []int{0}}}
	part.Warnings = []profile.Warning{{Text: "/opt/static has no symbols, and was not probed", Incomplete: true}}
	for _, rank := range []int{0, 4} {
		p := part.Rank(rank)
		p.Call("H5Dwrite", hostileName, "@x\ty", row{
			Calls: 2_000_000, Time: 900 * ms, Bytes: 8 << 30, Estimated: true, CollectiveAsked: 2, CollectiveRefused: 2,
			RefusalCauses: 2,
		})
		p.Call("H5Dwrite > pwrite64", hostileName, "@x\ty", row{
			Calls: 2_000_000, Time: 600 * ms, Bytes: 8 << 30, Estimated: true,
		})
		p.Call("MPI_File_write_at", "/derived.dat", "", row{Calls: 3, Errors: 1, Time: 20 * ms, UnknownSizes: 3})
		p.Call("MPI_Test", "", "", row{Calls: 70, Untimed: true})
		p.InFlight = []profile.OpenCall{
			{TID: 1, Path: part.Path("H5Fclose"), File: part.File("/hung.h5"), Start: 2000 * ms},
			{TID: 1, Path: part.Path("H5Fclose > MPI_File_close"), File: part.File("/hung.h5"), Start: 3000 * ms},
		}
		p.Sends = []profile.Sends{{Group: profile.UnknownGroup, Peer: 1, Messages: 2, UnknownSizes: 2, First: ms,
			Last: 2 * ms}}
	}
	part.Process("serial", 0).Call("read", "/input", "", row{
		Time: 50 * ms, Bytes: 1 << 20, Sequential: 1, Consecutive: 1, Aligned: 1,
	})
	return []*sample.Part{part}
}

// idle made no traced call.
func idle() []*sample.Part {
	part := sample.NewPart("node1")
	part.Rank(0)
	return []*sample.Part{part}
}
