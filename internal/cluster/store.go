package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/private"
	"github.com/planrun/planrun/internal/text"
)

// stateFormat is the newest format that this planrun reads. It writes that only for added
// machines or during a restore, so that an older planrun keeps working otherwise.
const stateFormat = additionsFormat

// A state is the content of state.json. Everything except changes in progress and
// failure reasons can be rebuilt from the provider and the Nodes.
type state struct {
	Format int `json:"format"`
	// Origin names the distribution and provider, which cannot change while there are machines.
	Origin         string       `json:"origin,omitempty"`
	Infrastructure string       `json:"infrastructure,omitempty"`
	Initialized    bool         `json:"founded"`
	Serial         int          `json:"serial"`
	Machines       []record     `json:"machines"`
	Restoration    *restoration `json:"restore,omitempty"`
	// NetworkUnchecked means that the pod network has not passed its check since the last change.
	NetworkUnchecked bool      `json:"network_unchecked,omitempty"`
	Added            additions `json:"added,omitzero"`
}

type record struct {
	topology.Machine
	Instance provider.Instance `json:"instance,omitzero"`
	// expires is the earliest expiry of its certificates, if they could be read.
	expires time.Time
	node    NodeFacts
	// shape is set if its Node says that its pool has added machines.
	shape *addedShape
}

func (s *state) find(machine string) *record {
	if i := slices.IndexFunc(s.Machines, func(r record) bool { return r.Name == machine }); i >= 0 {
		return &s.Machines[i]
	}
	return nil
}

func (s *state) where(keep func(*record) bool) (kept []*record) {
	for i := range s.Machines {
		if r := &s.Machines[i]; keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func (s *state) usableServers() []*record {
	return s.where(func(r *record) bool { return r.Pool == topology.ControlPlane && r.usable() })
}

// A store keeps a cluster's state in its folder. It is safe for concurrent use.
type store struct {
	dir string

	mu    sync.Mutex
	state state
}

func (st *store) path(name string) string { return filepath.Join(st.dir, name) }

func (st *store) read() error {
	file := st.path("state.json")
	st.state = state{}
	content, err := text.ReadPath(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	err = json.Unmarshal(text.Clean(content), &st.state)
	switch {
	case st.state.Format > stateFormat:
		return fmt.Errorf("%s has format %d, and this planrun knows %d: upgrade planrun", file, st.state.Format, stateFormat)
	case err != nil || st.state.Format == 0 || slices.ContainsFunc(st.state.Machines, func(r record) bool { return !r.Phase.Known() }):
		return fmt.Errorf("%s is damaged: delete it, and it is rebuilt from the provider and the Nodes", file)
	}
	return nil
}

// write edits the state, and returns once it is on disk.
func (st *store) write(edit func(*state)) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	edit(&st.state)
	st.state.Format = 1
	if st.state.Added.Revision > 0 || st.state.Restoration != nil {
		st.state.Format = stateFormat
	}
	content, err := json.MarshalIndent(st.state, "", "  ")
	if err != nil {
		return err
	}
	return private.Write(st.path("state.json"), append(content, '\n'))
}

// machine returns a copy of a machine's record, which is empty if there is none.
func (st *store) machine(name string) record {
	st.mu.Lock()
	defer st.mu.Unlock()
	if r := st.state.find(name); r != nil {
		return *r
	}
	return record{}
}

// addressTaken reports whether the provider has another machine at this one's address.
func (st *store) addressTaken(r record) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return slices.ContainsFunc(st.state.Machines, func(other record) bool {
		return other.Name != r.Name && other.Instance.Machine != "" && other.Instance.Address == r.Instance.Address
	})
}

// lock keeps other runs out until unlock is called or the process ends.
func (st *store) lock(ctx context.Context) (unlock func(), err error) {
	if err := private.Write(filepath.Join(filepath.Dir(st.dir), ".gitignore"), []byte("*\n")); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(st.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(st.path("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// `cluster status` holds the lock for an instant, to see whether anyone else does.
	for tries := 10; syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; tries-- {
		if tries == 0 || ctx.Err() != nil {
			_ = file.Close()
			return nil, refuse(Busy, "another planrun is changing this cluster (it holds %s); watch it with `planrun cluster status`", file.Name())
		}
		time.Sleep(50 * time.Millisecond)
	}
	return func() { _ = file.Close() }, nil
}

// busy reports whether a run holds the lock.
func (st *store) busy() bool {
	file, err := os.Open(st.path("lock"))
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}
