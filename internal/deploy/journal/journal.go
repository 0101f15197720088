// Package journal keeps an instance's record during one pass over a plan. A run
// stores its intent before it writes, so that after a crash the next can resume.
package journal

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// resumableFor limits the resuming of operations that do not deploy, such as a
// backup. Tomorrow's backup is a new one, whatever became of today's.
const resumableFor = time.Hour

// A Store is where a journal saves its record.
type Store interface {
	Save(ctx context.Context, record *state.Record) error
	PruneSnapshots(ctx context.Context, record *state.Record) error
}

// Discard is the store of a preview. It saves nothing.
type Discard struct{}

// Save does nothing.
func (Discard) Save(context.Context, *state.Record) error { return nil }

// PruneSnapshots does nothing.
func (Discard) PruneSnapshots(context.Context, *state.Record) error { return nil }

// A Journal is one pass's own copy of a record. It is safe for concurrent use.
type Journal struct {
	Inventory *Inventory
	// BeforeFirstWrite, if set, may add to the record before that is first stored.
	BeforeFirstWrite func(context.Context) error

	task     bundle.Task
	store    Store
	detached atomic.Bool
	begun    atomic.Bool
	saving   sync.Mutex // orders the writes of the record

	mu     sync.Mutex // guards what follows
	record *state.Record
	run    state.Revision
}

// Open starts a journal on a copy of the record. If resume is set, and the last
// run was of the same task and did not finish, the journal carries that run on.
func Open(store Store, record *state.Record, task bundle.Task, resume bool) *Journal {
	j := &Journal{Inventory: NewInventory(task.Instance, record.Inventory), task: task, store: store, record: record.Clone()}
	j.run = state.Revision{
		Number: 1, Operation: task.Plan.Operation, Inputs: task.Inputs, Deploys: task.Deploys(), Restores: task.Restores,
		Started: time.Now().UTC(),
	}
	if last := j.record.Last(); last != nil {
		j.run.Number = last.Number + 1
		same := last.Operation == j.run.Operation && last.Inputs == j.run.Inputs && last.Restores == j.run.Restores
		recent := time.Since(cmp.Or(last.LastProgress, last.Started)) < resumableFor
		if resume && last.Status != engine.Done && same && (last.Deploys || recent) {
			j.run = *last
		}
	}
	j.run.Status, j.run.Message, j.run.Finished, j.run.By = state.Running, "", time.Time{}, state.Whoami()
	return j
}

// Edit lets a function read or change the record. It must not call the journal.
func (j *Journal) Edit(edit func(*state.Record)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	edit(j.record)
}

// Read returns part of the record. The function must copy any map that it returns.
func Read[T any](j *Journal, part func(*state.Record) T) (value T) {
	j.Edit(func(record *state.Record) { value = part(record) })
	return value
}

// Describe sets what the history says of the run. A resumed one keeps its note, unless it is given another.
func (j *Journal) Describe(origin bundle.Origin, note string, images []state.ImageChange) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.run.Origin, j.run.Note, j.run.Images = origin, cmp.Or(note, j.run.Note), images
}

// SetPlan names the saved plan that the run carries out, or with "" none.
func (j *Journal) SetPlan(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.run.Plan = id
}

// Revision is the run's number in the history.
func (j *Journal) Revision() int { return j.run.Number }

// Resumes reports whether the history holds this run already.
func (j *Journal) Resumes() bool {
	return Read(j, func(record *state.Record) bool { return record.Last() != nil && record.Last().Number == j.run.Number })
}

// Begun reports whether the run has begun to change the cluster.
func (j *Journal) Begun() bool { return j.begun.Load() }

// Detach stops the saving of the record, because its namespace is gone.
func (j *Journal) Detach() { j.detached.Store(true) }

// Detached reports whether Detach was called.
func (j *Journal) Detached() bool { return j.detached.Load() }

// An Intent is what a preview found that a run will do. The run stores it all
// with its first write, instead of saving the record before each object.
type Intent struct {
	Inventory []state.Entry
	RolledOut []kube.ID
}

// Intent returns what this pass has planned or done.
func (j *Journal) Intent() Intent {
	j.mu.Lock()
	defer j.mu.Unlock()
	return Intent{Inventory: j.Inventory.Entries(), RolledOut: slices.Clone(j.run.RolledOut)}
}

// Expect takes over a preview's intent.
func (j *Journal) Expect(intent Intent) {
	for _, entry := range intent.Inventory {
		j.Inventory.Put(entry)
	}
	for _, id := range intent.RolledOut {
		j.SetRolledOut(id, true)
	}
}

// Intend comes before each write. It makes sure that the stored record shows this
// run, and has these objects in its inventory.
func (j *Journal) Intend(ctx context.Context, ids ...kube.ID) error {
	j.saving.Lock()
	defer j.saving.Unlock()
	added := j.Inventory.Add(ids...)
	if j.Begun() && !added {
		return nil
	}
	if !j.Begun() && j.BeforeFirstWrite != nil {
		if err := j.BeforeFirstWrite(ctx); err != nil {
			return err
		}
	}
	if err := j.write(ctx, j.enterRun); err != nil {
		return err
	}
	j.begun.Store(true)
	return nil
}

// Save stores the record, with this run in its history.
func (j *Journal) Save(ctx context.Context) error {
	j.saving.Lock()
	defer j.saving.Unlock()
	return j.write(ctx, j.enterRun)
}

// write edits the record and stores it.
func (j *Journal) write(ctx context.Context, edit func()) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.Detached() {
		return nil
	}
	j.record.Inventory = j.Inventory.Entries()
	edit()
	return j.store.Save(ctx, j.record)
}

func (j *Journal) enterRun() {
	last := j.record.Last()
	if last != nil && last.Number == j.run.Number {
		*last = j.run
		return
	}
	if last != nil {
		last.Completed, last.RolledOut = nil, nil
		if last.Status == state.Running {
			last.Status = engine.Interrupted
		}
	}
	j.record.History = append(j.record.History, j.run)
}
