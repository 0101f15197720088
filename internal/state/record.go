// Package state keeps what planrun remembers of an instance, in the instance's
// own namespace: a record of its objects and runs, the manifests of recent
// revisions, and a lock.
package state

import (
	"maps"
	"slices"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// maxRevisions bounds the runs that a record lists.
const maxRevisions = 50

// Running is the status of a run that has not ended, or was killed.
const Running engine.Status = "running"

// A Record is an instance's state.
type Record struct {
	// Installed is set by a successful init or update, and cleared by delete.
	Installed bool `json:"installed"`
	// Inputs is the digest of what was last deployed, and UserValues lists the values
	// that the user set for it.
	Inputs     string   `json:"inputs,omitempty"`
	UserValues []string `json:"given,omitempty"`
	// Initialized is the digest of the inputs with which init last succeeded.
	Initialized string `json:"initialized,omitempty"`

	// Owner is nil if no workspace has recorded itself. The instance then belongs to whoever declares it.
	Owner *Owner `json:"owner,omitempty"`

	// Inventory lists the objects that planrun made or was about to make.
	Inventory []Entry `json:"inventory,omitempty"`
	// Leftovers are those that the templates no longer rendered at the last run.
	Leftovers []kube.ID `json:"leftovers,omitempty"`
	// Secrets names the key and credential Secrets.
	Secrets []string `json:"secrets,omitempty"`
	// Protected holds the protected claims, each with the name of its volume once it has one.
	Protected map[string]string `json:"protected,omitempty"`
	// StatefulSetSecrets names the Secrets that go with the claims of the instance's
	// StatefulSets, which may be made when no run is there to annotate them.
	StatefulSetSecrets []string `json:"setSecrets,omitempty"`
	// ClaimSeries names the claims that its StatefulSets have made, each without its pod's ordinal.
	ClaimSeries []kube.ID `json:"claimSeries,omitempty"`
	// ForeignClaimSecrets lists, by UID, the Secrets that go with each claim that planrun
	// uses and may not annotate.
	ForeignClaimSecrets map[string][]string `json:"borrowed,omitempty"`
	// Masked holds the secret values that live objects other than Secrets may contain.
	Masked []string `json:"masked,omitempty"`
	// ReplicaCounts holds the replicas of the workloads that are being replaced.
	ReplicaCounts map[string]ReplicaCount `json:"counts,omitempty"`
	// ConfigDigests holds, for each workload that restarts on a change, a digest of
	// each ConfigMap and Secret as its pods started with it.
	ConfigDigests map[string]map[string]string `json:"configs,omitempty"`
	// Images holds the image of each container of each workload, as of the last successful revision.
	Images map[string]map[string]string `json:"images,omitempty"`

	// History lists recent runs, oldest first.
	History []Revision `json:"history,omitempty"`
}

// An Entry is one object of the inventory. It has no API version, so it cannot
// outlive one. UID and Digest are empty until a write is known to have landed.
type Entry struct {
	kube.ID
	UID    string `json:"uid,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// A ReplicaCount is the replicas of the object with this UID, and the manager that
// had scaled it, if any had.
type ReplicaCount struct {
	UID      string `json:"from"`
	Replicas int64  `json:"replicas"`
	Scaler   string `json:"scaler,omitempty"`
}

// A Revision is one run, with any later attempts that resumed it.
type Revision struct {
	Number    int           `json:"number"`
	Operation string        `json:"operation"`
	Status    engine.Status `json:"status"`
	Message   string        `json:"message,omitempty"`
	By        string        `json:"by"`
	Started   time.Time     `json:"started"`
	Finished  time.Time     `json:"finished,omitzero"`
	// LastProgress is when a one-time step last completed.
	LastProgress time.Time `json:"advanced,omitzero"`
	Inputs       string    `json:"inputs"`
	// Deploys marks a run that sets what is installed, unlike a restart or a backup.
	Deploys bool `json:"deploys,omitempty"`
	// Plan is the ID of the saved plan that the run carries out.
	Plan string `json:"plan,omitempty"`
	// Restores is the revision that a rollback goes back to.
	Restores int `json:"restores,omitempty"`
	// Origin is what the run was made from, and Note is the user's --message.
	Origin bundle.Origin `json:"origin,omitzero"`
	Note   string        `json:"note,omitempty"`
	// Images are the changes that the run makes to [Record.Images].
	Images []ImageChange `json:"images,omitempty"`
	// Snapshot is set on a successful run that can still be rolled back to.
	Snapshot *SnapshotRef `json:"snapshot,omitempty"`

	// Completed holds the outputs of the one-time steps that are done, by step,
	// and RolledOut the workloads whose pod template the run changes. Both exist
	// for a resumed attempt, and go when the run succeeds.
	Completed map[string]map[string]string `json:"completed,omitempty"`
	RolledOut []kube.ID                    `json:"rolled,omitempty"`
}

// An ImageChange is an image that replaces another. From is empty for a new container.
type ImageChange struct {
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

// Last returns the latest run, or nil.
func (r *Record) Last() *Revision {
	if len(r.History) == 0 {
		return nil
	}
	return &r.History[len(r.History)-1]
}

// LastDeploy returns the latest run that set, or tried to set, what is installed.
func (r *Record) LastDeploy() *Revision {
	return r.Find(func(revision *Revision) bool { return revision.Deploys })
}

// Current returns the latest run whose manifests are kept, or nil.
func (r *Record) Current() *Revision {
	return r.Find(func(revision *Revision) bool { return revision.Snapshot != nil })
}

// Find returns the latest run that matches, or nil.
func (r *Record) Find(matches func(*Revision) bool) *Revision {
	for i := range slices.Backward(r.History) {
		if matches(&r.History[i]) {
			return &r.History[i]
		}
	}
	return nil
}

// IsPresent reports whether the instance is installed, wholly or in part.
func (r *Record) IsPresent() bool {
	last := r.LastDeploy()
	return r.Installed || last != nil && last.Status != engine.Done
}

// HasDeployed reports whether these inputs were the last to be deployed, with success.
func (r *Record) HasDeployed(inputs string) bool {
	last := r.LastDeploy()
	return r.Installed && r.Inputs == inputs && last != nil && last.Status == engine.Done
}

// Snapshots lists the stored snapshots, newest first. Revisions may share one.
func (r *Record) Snapshots() (refs []SnapshotRef) {
	for _, revision := range slices.Backward(r.History) {
		if revision.Snapshot != nil && !slices.Contains(refs, *revision.Snapshot) {
			refs = append(refs, *revision.Snapshot)
		}
	}
	return refs
}

// DropSnapshot makes the revisions that share a snapshot give it up.
func (r *Record) DropSnapshot(ref SnapshotRef) {
	for i, revision := range r.History {
		if revision.Snapshot != nil && *revision.Snapshot == ref {
			r.History[i].Snapshot = nil
		}
	}
}

// TrimSnapshots leaves snapshots to the newest revisions only, and reports whether any lost its own.
func (r *Record) TrimSnapshots(keep int) (dropped bool) {
	for i, revision := range slices.Backward(r.History) {
		if revision.Snapshot == nil {
			continue
		}
		keep--
		if keep < 0 {
			r.History[i].Snapshot, dropped = nil, true
		}
	}
	return dropped
}

// TrimHistory bounds the history. However many restarts follow a revision, it
// stays for as long as its snapshot does.
func (r *Record) TrimHistory() {
	var kept []Revision
	for _, revision := range slices.Backward(r.History) {
		if revision.Snapshot != nil || len(kept) < maxRevisions {
			kept = append(kept, revision)
		}
	}
	slices.Reverse(kept)
	r.History = kept
}

// Clone returns a copy whose maps and history can be edited. Its maps are not nil.
// Other slices are shared, so they must be replaced rather than changed in place.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Protected, clone.ForeignClaimSecrets = cloneMap(r.Protected), cloneMap(r.ForeignClaimSecrets)
	clone.ReplicaCounts, clone.ConfigDigests = cloneMap(r.ReplicaCounts), cloneMap(r.ConfigDigests)
	clone.Images, clone.History = cloneMap(r.Images), slices.Clone(r.History)
	if last := clone.Last(); last != nil {
		last.Completed = maps.Clone(last.Completed)
	}
	return &clone
}

func cloneMap[V any](original map[string]V) map[string]V {
	clone := make(map[string]V, len(original))
	maps.Copy(clone, original)
	return clone
}
