package provider

import "context"

// A Driver makes the calls of one cloud, for one cluster. It need not make them safe
// to repeat: [Cloud] looks before it asks, and looks again instead of trusting a reply.
type Driver interface {
	// List returns every VM that has not been deleted. Those of one name are oldest first.
	List(ctx context.Context) ([]VM, error)
	// Create and Delete may return before the cloud has finished.
	Create(ctx context.Context, request Request) error
	Delete(ctx context.Context, id string) error

	EnsureInfrastructure(ctx context.Context) error
	DeleteInfrastructure(ctx context.Context) error
}

// A VM is a machine as its cloud reports it.
type VM struct {
	// ID is the cloud's, and unique. Name is the machine's, which a late request can give to a second VM.
	ID, Name string
	// Template is the one of its Request, if the cloud has stored that yet.
	Template string
	Status   Status
	// Message is the cloud's reason for a status of Failed or Deleting.
	Message string
	// Address is for other machines, and PublicAddress for users. Each defaults to the other.
	Address, PublicAddress string
	// SSHPort, User and PrivateKey are set where the cloud decides them.
	SSHPort          int
	User, PrivateKey string
}

// A Status is where a VM is in its life.
type Status string

// The statuses.
const (
	Creating Status = "creating"
	Running  Status = "running"
	// Stopped VMs may run again. This is also the status of one about which the cloud says nothing.
	Stopped  Status = "stopped"
	Failed   Status = "failed"
	Deleting Status = "deleting"
)
