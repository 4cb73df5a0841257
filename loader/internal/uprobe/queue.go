package uprobe

import "sync"

// A queue runs tasks in order. Adding one never blocks, as the reader of the notes must not wait.
type queue struct {
	mutex sync.Mutex
	// last is closed when the last task is done.
	last chan struct{}
}

func (q *queue) add(task func()) (done chan struct{}) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	previous, done := q.last, make(chan struct{})
	q.last = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		task()
	}()
	return done
}

func (q *queue) wait() { <-q.add(func() {}) }
