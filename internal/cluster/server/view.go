package server

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planrun/planrun/internal/cluster"
)

const (
	// maxAge is how long an observation is reused, unless the state changes.
	maxAge = 5 * time.Second
	// patience is how long a read waits for a new one, if it has anything else to answer with.
	patience = 5 * time.Second
)

// A view answers reads. However many there are, it runs one observation at a time, and
// none while a run from this checkout keeps the state up to date.
type view struct {
	recorded   func() (cluster.Inventory, error)
	open       func(context.Context) (*cluster.Cluster, error)
	background *sync.WaitGroup
	// changing is true for as long as one of the server's own changes runs.
	changing atomic.Bool

	mu       sync.Mutex
	observed cluster.Inventory
	at       time.Time
	// observing is closed when the observation under way ends.
	observing chan struct{}
}

// read takes the server's context, since an observation outlives the request that began it.
func (v *view) read(ctx context.Context) (cluster.Inventory, error) {
	inventory, fresh, err := v.best()
	if err != nil || fresh {
		return inventory, err
	}
	var timeout <-chan time.Time
	if len(inventory.Machines) > 0 {
		timeout = time.After(patience)
	}
	select {
	case <-v.observe(ctx):
	case <-timeout:
	}
	inventory, _, err = v.best()
	return inventory, err
}

// best returns the last observation or, if that is older, the state.
func (v *view) best() (_ cluster.Inventory, fresh bool, err error) {
	changing := v.changing.Load()
	recorded, err := v.recorded()
	recorded.Busy = recorded.Busy || changing
	v.mu.Lock()
	defer v.mu.Unlock()
	observed := v.observed
	current := !v.at.IsZero() && !observed.Busy && observed.Recorded.Equal(recorded.Recorded)
	if current || len(recorded.Machines) == 0 && !v.at.IsZero() { // an empty state may be a lost one
		observed.Busy = recorded.Busy
		return observed, recorded.Busy || current && time.Since(v.at) < maxAge, err
	}
	nodes := map[string]cluster.NodeFacts{}
	for _, m := range v.observed.Machines {
		nodes[m.Name] = m.Node
	}
	for i, m := range recorded.Machines {
		recorded.Machines[i].Node = nodes[m.Name]
	}
	return recorded, recorded.Busy && len(recorded.Machines) > 0, err
}

func (v *view) observe(ctx context.Context) <-chan struct{} {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.observing == nil {
		v.observing = make(chan struct{})
		v.background.Go(func() {
			v.keep(v.inventory(ctx))
			v.mu.Lock()
			defer v.mu.Unlock()
			close(v.observing)
			v.observing = nil
		})
	}
	return v.observing
}

func (v *view) keep(inventory cluster.Inventory) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.observed, v.at = inventory, time.Now()
}

func (v *view) inventory(ctx context.Context) cluster.Inventory {
	c, err := v.open(ctx)
	if err != nil {
		inventory, _ := v.recorded() // the reader meets that error itself
		inventory.Trouble = err.Error()
		return inventory
	}
	defer c.Close()
	return c.Inventory(ctx)
}
