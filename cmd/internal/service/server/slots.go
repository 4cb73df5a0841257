package server

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
)

// slots count the connections of each user.
type slots struct {
	perUser, allUsers int
	subordinates      string

	mutex sync.Mutex
	taken map[string]int
	total int
}

func newSlots(perUser, allUsers int) *slots {
	return &slots{perUser: perUser, allUsers: allUsers, subordinates: "/etc/subuid", taken: map[string]int{}}
}

func (s *slots) take(uid int) (free func(), err error) {
	account := s.accountOf(uid)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.taken[account] >= s.perUser {
		return nil, fmt.Errorf("you are at the limit of %d traces on this node; let one end, "+
			"or ask an admin to raise --max-per-user", s.perUser)
	}
	if s.total >= s.allUsers {
		return nil, fmt.Errorf("the node is at its limit of %d traces; try later, "+
			"or ask an admin to raise --max-traces", s.allUsers)
	}
	s.taken[account]++
	s.total++
	return func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.total--
		if s.taken[account]--; s.taken[account] == 0 {
			delete(s.taken, account)
		}
	}, nil
}

// accountOf gives one account to the thousands of ids that a user may own for containers.
func (s *slots) accountOf(uid int) string {
	ranges, _ := os.ReadFile(s.subordinates) // Most clusters have none.
	for line := range strings.Lines(string(ranges)) {
		owner, span, _ := strings.Cut(line, ":")
		var first, count int
		if _, err := fmt.Sscanf(span, "%d:%d", &first, &count); err == nil && uid >= first && uid-first < count {
			return "containers of " + owner
		}
	}
	return strconv.Itoa(uid)
}
