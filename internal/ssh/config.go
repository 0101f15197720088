package ssh

import (
	"cmp"
	"context"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// settings are a target with its gaps filled from ssh_config.
type settings struct {
	Target
	host           string
	identityFiles  []string
	certificates   []string
	identitiesOnly bool
	agent          string // the path of its socket
	proxyCommand   string
	keyAlias       string
	knownHosts     []string
	newKeys        string // the one of them that takes a new key, if any
	acceptNew      bool
	connectTimeout time.Duration
	keepAlive      time.Duration
}

func (s *settings) endpoint() string { return net.JoinHostPort(s.host, strconv.Itoa(s.Port)) }

func (o Options) resolve(ctx context.Context, target Target) (*settings, error) {
	if err := target.checkNames(); err != nil {
		return nil, err
	}
	all, err := o.readConfig(ctx, target)
	if err != nil {
		return nil, err
	}
	get := func(keyword, fallback string) string { return cmp.Or(append(all(keyword), fallback)...) }
	number := func(keyword string, fallback int) int {
		n, _ := strconv.Atoi(get(keyword, "")) // "none" means the fallback too
		return cmp.Or(max(n, 0), fallback)
	}

	s := &settings{
		Target:         target,
		host:           strings.ToLower(strings.ReplaceAll(get("HostName", target.Address), "%h", target.Address)),
		identitiesOnly: get("IdentitiesOnly", "no") == "yes",
		keyAlias:       get("HostKeyAlias", ""),
		connectTimeout: time.Duration(number("ConnectTimeout", 15)) * time.Second,
		keepAlive:      time.Duration(number("ServerAliveInterval", 15)) * time.Second,
	}
	s.Port, s.User = cmp.Or(s.Port, number("Port", 22)), cmp.Or(s.User, get("User", localUser()))
	s.Jump = cmp.Or(s.Jump, s.tokens("").Replace(get("ProxyJump", "none")))
	switch get("StrictHostKeyChecking", "") {
	case "accept-new", "no", "off", "false":
		s.acceptNew = true
	default:
		s.acceptNew = o.AcceptNew
	}

	tokens := s.tokens(get(hashKeyword, ""))
	paths := func(patterns ...string) (expanded []string) {
		for _, pattern := range patterns {
			if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
				pattern = "%d/" + rest
			}
			expanded = append(expanded, tokens.Replace(os.ExpandEnv(pattern)))
		}
		return expanded
	}
	if command := get("ProxyCommand", "none"); command != "none" {
		s.proxyCommand = tokens.Replace(command)
	}
	if s.agent = paths(get("IdentityAgent", "SSH_AUTH_SOCK"))[0]; s.agent == "SSH_AUTH_SOCK" {
		s.agent = os.Getenv("SSH_AUTH_SOCK")
	}
	s.identityFiles = paths(all("IdentityFile")...)
	if s.IdentityFile != "" {
		s.identityFiles = append([]string{s.IdentityFile}, s.identityFiles...)
	} else if s.identityFiles == nil {
		s.identityFiles = paths("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
	}
	s.certificates = paths(all("CertificateFile")...)
	s.knownHosts = paths(splitPaths(get("UserKnownHostsFile", "~/.ssh/known_hosts ~/.ssh/known_hosts2"))...)
	s.newKeys = cmp.Or(s.knownHosts...)
	s.knownHosts = append(s.knownHosts, paths(splitPaths(get("GlobalKnownHostsFile", "/etc/ssh/ssh_known_hosts"))...)...)
	if s.KnownHosts != "" {
		s.knownHosts, s.newKeys = []string{s.KnownHosts}, s.KnownHosts
	}
	return s, nil
}

// nextPath finds where a path begins. `ssh -G` prints no quotes, so a space alone says nothing.
var nextPath = regexp.MustCompile(`\s+([/~%$])`)

func splitPaths(list string) []string {
	if strings.EqualFold(list, "none") {
		return nil
	}
	return strings.Split(nextPath.ReplaceAllString(strings.ReplaceAll(list, `"`, ""), "\n$1"), "\n")
}
