package tumblebugtest

import (
	"crypto/ed25519"
	"encoding/pem"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

type resourceID struct{ kind, id string }

// A resource has the fields of every kind, as requests and replies spell them.
type resource struct {
	Name           string `json:"name"`
	ConnectionName string `json:"connectionName"`
	Status         string `json:"status,omitempty"`

	CIDRBlock string   `json:"cidrBlock,omitempty"`
	Subnets   []subnet `json:"subnetInfoList,omitempty"`

	VNetID string `json:"vNetId,omitempty"`
	Rules  []rule `json:"firewallRules,omitempty"`

	PublicKey  string `json:"publicKey,omitempty"`
	PrivateKey string `json:"privateKey,omitempty"`

	CSPImageName string `json:"cspImageName,omitempty"`
	CSPSpecName  string `json:"cspSpecName,omitempty"`
}

type subnet struct {
	Name string `json:"name"`
	CIDR string `json:"ipv4_CIDR"`
}

// Resources returns what the server has made on the cloud, as sorted "kind/name".
func (s *Server) Resources() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, ns := range s.namespaces {
		for r := range ns.resources {
			if r.kind != "image" && r.kind != "spec" {
				names = append(names, r.kind+"/"+r.id)
			}
		}
	}
	slices.Sort(names)
	return names
}

// resourceID leaves an escaped slash escaped, as the real server's router does.
func (r request) resourceID() resourceID {
	id := r.PathValue("id")
	if strings.Contains(id, "/") {
		id = url.PathEscape(id)
	}
	return resourceID{r.PathValue("kind"), id}
}

func (*Server) checkResource(r request) reply {
	return ok(object{"exists": r.resources[r.resourceID()] != nil})
}

func (*Server) getResource(r request) reply {
	id := r.resourceID()
	switch {
	case r.resources[id] != nil:
		return ok(r.resources[id])
	case id.kind == "vNet":
		return fail(http.StatusNotFound, "does not exist, vNet: %s", id.id)
	case id.kind == "image", id.kind == "spec":
		return fail(http.StatusInternalServerError, "The %s %s not found", id.kind, id.id)
	}
	return fail(http.StatusBadRequest, "Failed to find %s %s", id.kind, id.id)
}

func (*Server) createResource(r request) reply {
	kind, status := r.PathValue("kind"), http.StatusOK
	var made resource
	switch {
	case !r.decode(&made), kind != "image" && !validName.MatchString(made.Name):
		return fail(http.StatusBadRequest, "%s: The name must follow these rules", made.Name)
	case kind == "vNet" && !strings.Contains(made.ConnectionName, "-"):
		return fail(http.StatusInternalServerError, "Internal Server Error")
	case made.ConnectionName != Connection && made.ConnectionName != LaxConnection:
		return fail(http.StatusInternalServerError, "Cannot find the model.ConnConfig %s", made.ConnectionName)
	case r.resources[resourceID{kind, made.Name}] != nil:
		return fail(http.StatusInternalServerError, "The %s %s already exists.", kind, made.Name)
	}
	switch {
	case kind == "vNet" && len(made.Subnets) > 0 && made.Subnets[0].CIDR != "":
		if subnet := made.Subnets[0].CIDR; made.ConnectionName != LaxConnection && !fits(subnet, made.CIDRBlock) {
			return fail(http.StatusBadRequest, "subnet CIDR block %s is not valid for vNet CIDR block: %s", subnet, made.CIDRBlock)
		}
		made.Status, status = "Available", http.StatusCreated
	case kind == "securityGroup" && r.resources[resourceID{"vNet", made.VNetID}] != nil:
		made.Rules = append(stored(made.Rules), rule{Direction: "outbound", Protocol: "ALL", CIDR: anywhere})
	case kind == "sshKey":
		if err := made.generateKey(); err != nil {
			return fail(http.StatusInternalServerError, "%v", err)
		}
	case kind == "image" && made.CSPImageName != "" && r.URL.Query().Get("action") == "registerWithId":
		made.Name = made.CSPImageName
	case kind == "spec" && made.CSPSpecName != "":
	default:
		return fail(http.StatusBadRequest, "not a valid request for a %s", kind)
	}
	r.resources[resourceID{kind, made.Name}] = &made
	return reply{status, made}
}

// fits reports whether a subnet is a proper part of its network, and of a size that all clouds take.
func fits(subnet, network string) bool {
	inner, _ := netip.ParsePrefix(subnet)
	outer, _ := netip.ParsePrefix(network)
	return outer.Contains(inner.Addr()) && inner.Bits() > outer.Bits() && inner.Bits() >= 16
}

func (r *resource) generateKey() error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return err
	}
	r.PublicKey, r.PrivateKey = strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), string(pem.EncodeToMemory(block))
	return nil
}

func (*Server) deleteResource(r request) reply {
	id := r.resourceID()
	switch {
	case r.resources[id] == nil:
		return fail(http.StatusInternalServerError, "The %s %s does not exist.", id.kind, id.id)
	case id.kind == "vNet" && r.URL.Query().Get("action") != "withsubnets":
		return fail(http.StatusInternalServerError, "cannot delete vNet (%s): has 1 subnet(s)", id.id)
	case r.inUse(id):
		return fail(http.StatusInternalServerError, "cannot delete %s '%s': still referenced by 1 object(s)", id.kind, id.id)
	}
	delete(r.resources, id)
	return ok(object{"message": "The " + id.kind + " " + id.id + " has been deleted"})
}

func (ns *namespace) inUse(id resourceID) bool {
	for _, r := range ns.resources {
		if id == (resourceID{"vNet", r.VNetID}) {
			return true
		}
	}
	for _, i := range ns.infras {
		if slices.ContainsFunc(i.Nodes, func(n *node) bool { return slices.Contains(n.uses, id) }) {
			return true
		}
	}
	return false
}
