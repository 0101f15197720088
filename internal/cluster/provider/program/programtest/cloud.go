// Package programtest is a cloud on loopback whose provider program is curl, so that
// tests run a real process, and can lose its request or its reply.
package programtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Machine is an entry of the reply to "list".
type Machine struct {
	ID       string    `json:"id"`
	Cluster  string    `json:"cluster"`
	Name     string    `json:"name"`
	Template string    `json:"template"`
	Created  time.Time `json:"created"`
	Status   string    `json:"status"`
	Address  string    `json:"address"`
	SSHPort  int       `json:"ssh_port,omitempty"`

	// lag is how many more lists leave it out or, once it is deleted, still show it.
	lag int
}

// A Fault takes over one call. To call act is to let the cloud act on it. The program
// then fails with no word of what happened.
type Fault func(act func())

// LoseReply acts on the call.
func LoseReply(act func()) { act() }

// LoseRequest does not.
func LoseRequest(func()) {}

// A Cloud makes machines without asking whether their names are taken.
type Cloud struct {
	// Command is the provider program.
	Command []string
	// Boot, if set, returns the port of a new machine's sshd, and Wipe is told of its end.
	Boot func(id string) int
	Wipe func(id string)

	mu       sync.Mutex
	lag      int
	made     int
	machines []*Machine
	faults   map[string][]Fault
}

// New starts a cloud, and stops it when the test ends.
func New(t testing.TB) *Cloud {
	c := &Cloud{faults: map[string][]Fault{}}
	server := httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(server.Close)
	c.Command = []string{"curl", "--disable", "--noproxy", "*", "--silent", "--show-error", "--fail", "--data-binary", "@-", server.URL}
	return c
}

// Inject gives the next calls of an operation to these faults, one each.
func (c *Cloud) Inject(operation string, faults ...Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults[operation] = append(c.faults[operation], faults...)
}

// Lag makes each later change wait this many lists before it shows.
func (c *Cloud) Lag(lists int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lag = lists
}

// Machines returns those that would be paid for, as NAME/ID, oldest first.
func (c *Cloud) Machines() (names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.machines {
		names = append(names, m.Name+"/"+m.ID)
	}
	return names
}

type request struct {
	Operation, Cluster, ID string
	Machine                Machine
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	var call request
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if fault := c.nextFault(call.Operation); fault != nil {
		fault(func() { c.act(call) })
		panic(http.ErrAbortHandler) // net/http's way to hang up
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"protocol": 1, "machines": c.act(call)}) // the program may have been killed
}

func (c *Cloud) nextFault(operation string) (fault Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if queue := c.faults[operation]; len(queue) > 0 {
		fault, c.faults[operation] = queue[0], queue[1:]
	}
	return fault
}

func (c *Cloud) act(call request) []Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch call.Operation {
	case "list":
		return c.list()
	case "create":
		c.made++
		m := call.Machine
		m.ID, m.Cluster, m.Created, m.Status, m.Address, m.lag = fmt.Sprint(c.made), call.Cluster, time.Now(), "creating", "127.0.0.1", c.lag
		if c.Boot != nil {
			m.SSHPort = c.Boot(m.ID)
		}
		c.machines = append(c.machines, &m)
	case "delete":
		for _, m := range c.machines {
			if m.ID == call.ID && m.Status != "deleting" {
				m.Status, m.lag = "deleting", c.lag
			}
		}
	}
	return nil
}

// list is also the cloud's clock. It puts the newest machine first, as a program may.
func (c *Cloud) list() []Machine {
	listed := []Machine{}
	c.machines = slices.DeleteFunc(c.machines, func(m *Machine) bool {
		m.lag--
		if m.Status == "deleting" && m.lag < 0 {
			if c.Wipe != nil {
				c.Wipe(m.ID)
			}
			return true
		}
		if m.Status == "creating" && m.lag < -1 {
			m.Status = "running"
		}
		if m.Status != "creating" || m.lag < 0 {
			listed = append(listed, *m)
		}
		return false
	})
	slices.Reverse(listed)
	return listed
}
