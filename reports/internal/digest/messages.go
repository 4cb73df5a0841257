package digest

// Messages covers the program's own point-to-point sends.
type Messages struct {
	// Bytes, Smallest and Largest leave out UnknownSizes messages.
	Count, Bytes, Smallest, Largest, UnknownSizes int64
	First, Last                                   int64
	// Pairs is in ascending order of sender and receiver.
	Pairs []Pair
	// Sizes is a histogram without its empty slots, in ascending order.
	Sizes []SizeSlot
}

// A Pair is the messages from one rank to another of its job.
type Pair struct {
	From *Rank
	// To is a world rank, or profile.NoRank if it could not be worked out.
	To                            int
	Messages, Bytes, UnknownSizes int64
}

// A SizeSlot counts the messages of Min to Max bytes. Max is -1 for no limit.
type SizeSlot struct{ Min, Max, Count int64 }
