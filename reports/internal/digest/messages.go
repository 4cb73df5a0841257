package digest

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/peers"
	"iotrace/reports/internal/text"
)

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

// pendingSends keeps the sends until every part's groups are known.
type pendingSends struct {
	resolver peers.Resolver
	// grouped are the pairs whose To is still a rank of a group.
	grouped []groupedPair
	slots   map[[2]int64]int64
}

type groupedPair struct {
	index int
	group uint64
}

func (b *builder) addSends(rank *Rank, process *profile.Process, slotBytes, shift int64) {
	m := &b.Messages
	for _, sends := range process.Sends {
		if sends.Messages == 0 || sends.Peer == profile.NullPeer {
			continue
		}
		if m.Count == 0 || sends.First+shift < m.First {
			m.First = sends.First + shift
		}
		m.Last = max(m.Last, sends.Last+shift)
		if sends.Messages > sends.UnknownSizes && (m.Count == m.UnknownSizes || sends.Smallest < m.Smallest) {
			m.Smallest = sends.Smallest
		}
		m.Largest = max(m.Largest, sends.Largest)
		m.Count += sends.Messages
		m.Bytes += sends.Bytes
		m.UnknownSizes += sends.UnknownSizes
		if sends.Group != profile.WorldGroup {
			b.grouped = append(b.grouped, groupedPair{len(m.Pairs), sends.Group})
		}
		m.Pairs = append(m.Pairs, Pair{rank, int(sends.Peer), sends.Messages, sends.Bytes, sends.UnknownSizes})
	}
	for _, slot := range process.MessageSizes {
		if slot.Count > 0 {
			b.slots[slotBounds(slot.Index, slotBytes)] += slot.Count
		}
	}
}

func slotBounds(index, slotBytes int64) [2]int64 {
	switch {
	case slotBytes > 0 && index >= profile.LastLinearSlot:
		return [2]int64{index * slotBytes, -1}
	case slotBytes > 0:
		return [2]int64{index * slotBytes, (index+1)*slotBytes - 1}
	case index <= 0:
		return [2]int64{0, 0}
	default:
		most := int64(math.MaxInt64) >> max(63-index, 0)
		return [2]int64{most>>1 + 1, most}
	}
}

func (b *builder) finishMessages() {
	m := &b.Messages
	for _, grouped := range b.grouped {
		pair := &m.Pairs[grouped.index]
		sender := profile.Process{Job: pair.From.Job, Rank: pair.From.Rank}
		pair.To = b.resolver.Rank(&sender, grouped.group, int32(pair.To))
	}
	slices.SortFunc(m.Pairs, func(x, y Pair) int {
		return cmp.Or(x.From.Compare(y.From.RankID), cmp.Compare(x.To, y.To))
	})
	var unknown int64
	merged := m.Pairs[:0]
	for _, pair := range m.Pairs {
		if pair.To == profile.NoRank {
			unknown += pair.Messages
		}
		if last := len(merged) - 1; last >= 0 && merged[last].From == pair.From && merged[last].To == pair.To {
			merged[last].Messages += pair.Messages
			merged[last].Bytes += pair.Bytes
			merged[last].UnknownSizes += pair.UnknownSizes
		} else {
			merged = append(merged, pair)
		}
	}
	m.Pairs = merged
	if unknown > 0 {
		b.incomplete("the receiver of %s is unknown: the communicator's members could not be worked out",
			text.Plural(unknown, "message"))
	}
	ascending := func(x, y [2]int64) int { return slices.Compare(x[:], y[:]) }
	for _, bounds := range slices.SortedFunc(maps.Keys(b.slots), ascending) {
		m.Sizes = append(m.Sizes, SizeSlot{bounds[0], bounds[1], b.slots[bounds]})
	}
}
