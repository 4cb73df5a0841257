package profile

// Sends counts the messages to rank Peer of Group.
type Sends struct {
	Group    uint64
	Peer     int32
	Messages int64
	// Bytes, Smallest and Largest leave out UnknownSizes messages.
	Bytes, Smallest, Largest, UnknownSizes int64
	First, Last                            int64
}

// A Slot of a histogram. See Header.MessageSlotBytes.
type Slot struct{ Index, Count int64 }

// LastLinearSlot takes all larger messages where slots have a fixed width.
const LastLinearSlot = 9999

// The groups that every process has.
const (
	UnknownGroup uint64 = iota
	WorldGroup
	SelfGroup
)

// A Group is the recipe for the members of an MPI communicator or group. Only
// all the ranks of a job together know who took part in a split, so readers
// work out world ranks after the merge. A duplicate has its original's ID.
type Group struct {
	ID, Parent uint64
	Kind       string
	Key        int32
	Numbers    []int32
}

// The values of Group.Kind.
const (
	// GroupSplit holds the members of Parent that have this ID, in the order of
	// their Key and then of their rank in Parent.
	GroupSplit = "split"
	// GroupNodeSplit is a GroupSplit among the processes of one host.
	GroupNodeSplit = "node-split"
	// GroupInclude holds the ranks Numbers of Parent, and GroupExclude the others.
	GroupInclude = "include"
	GroupExclude = "exclude"
	// GroupGrid holds the first ranks of Parent, as a row-major grid with the sizes Numbers.
	GroupGrid = "grid"
	// GroupSubgrid holds the ranks of the grid Parent that differ from this
	// process only in the dimensions for which Numbers is not 0. It is a grid too.
	GroupSubgrid = "subgrid"
)
