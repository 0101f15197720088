// Package program is the driver of any cloud: it runs a user's executable, which lists,
// creates and deletes machines. docs/providers.md specifies what the two say to each other.
package program

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/process"
	"github.com/planrun/planrun/internal/text"
)

const (
	// listTimeout bounds the one call that no step's timeout does.
	listTimeout = 2 * time.Minute
	maxReply    = 16 << 20
	// maxReason is how much of a failed program's standard error is shown.
	maxReason = 2 << 10
)

// Config names the program, and tells it where the machines are.
type Config struct {
	Command []string       `json:"command"`
	Params  map[string]any `json:"params"`
}

// A Driver is a [provider.Driver].
type Driver struct {
	config             Config
	cluster, dir, path string
}

// NewDriver finds the program, from the folder dir or on PATH. It does not run it.
func NewDriver(cluster, dir string, config Config) (_ Driver, err error) {
	name := config.Command[0]
	d := Driver{config: config, cluster: cluster, dir: dir, path: name}
	if !strings.Contains(name, "/") {
		if d.path, err = exec.LookPath(name); err != nil {
			return d, fmt.Errorf("there is no program %q on PATH; one beside this file is %q", name, "./"+name)
		}
	} else if !filepath.IsAbs(name) {
		d.path = filepath.Join(dir, name)
	}
	return d, process.Check(d.path, name)
}

// List refuses a reply that it cannot wholly understand, as a machine left out would count as gone.
func (d Driver) List(ctx context.Context) ([]provider.VM, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("it did not answer within %s", listTimeout))
	defer cancel()
	reply := &process.Output{Limit: maxReply}
	err := d.call(ctx, request{Operation: "list"}, reply)
	var vms []provider.VM
	if err = cmp.Or(reply.Err, err); err == nil {
		vms, err = parseList(text.Clean([]byte(reply.String())), d.cluster)
	}
	return vms, d.wrap("list", err)
}

// Create asks for a machine, once.
func (d Driver) Create(ctx context.Context, r provider.Request) error {
	machine := newMachine{Name: r.Machine, Template: r.Template, Spec: r.Shape.Spec, Image: r.Shape.Image, DiskSize: r.Shape.DiskSize, Params: orEmpty(r.Shape.Params)}
	return d.wrap("create", d.call(ctx, request{Operation: "create", Machine: &machine}, nil))
}

// Delete asks for a machine's deletion, once.
func (d Driver) Delete(ctx context.Context, id string) error {
	return d.wrap("delete", d.call(ctx, request{Operation: "delete", ID: id}, nil))
}

// EnsureInfrastructure has nothing to do: the network is the user's.
func (Driver) EnsureInfrastructure(context.Context) error { return nil }

// DeleteInfrastructure has nothing to do.
func (Driver) DeleteInfrastructure(context.Context) error { return nil }

// call runs the program once. Its standard output is dropped unless reply is set.
func (d Driver) call(ctx context.Context, r request, reply *process.Output) error {
	r.Protocol, r.Cluster, r.Params = protocol, d.cluster, orEmpty(d.config.Params)
	input, err := json.Marshal(r)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "planrun-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	cmd, err := process.Command(ctx, scratch, d.path, d.config.Command[1:]...)
	if err != nil {
		return err
	}
	stderr := &text.Tail{Keep: maxReason}
	cmd.Dir, cmd.Stdin, cmd.Stderr = d.dir, bytes.NewReader(append(input, '\n')), stderr
	if reply != nil {
		cmd.Stdout = reply
	}
	err = process.Run(cmd, scratch)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return errors.New(strings.TrimSuffix(err.Error()+": "+strings.TrimSpace(stderr.String()), ": "))
}

func (d Driver) wrap(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the provider %s, asked to %s: %w", d.config.Command[0], operation, err)
}

// orEmpty spares programs a null.
func orEmpty(params map[string]any) map[string]any {
	if params == nil {
		return map[string]any{}
	}
	return params
}
