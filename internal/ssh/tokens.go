package ssh

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
)

// tokens expands the % sequences of ssh_config(5). Without a hash for %C, it uses that
// of today's ssh.
func (s *settings) tokens(hash string) *strings.Replacer {
	local, _ := os.Hostname() // without one, a path that needs it is not found
	short, _, _ := strings.Cut(local, ".")
	port, jump := strconv.Itoa(s.Port), ""
	if last, err := ParseTarget(s.Jump[strings.LastIndex(s.Jump, ",")+1:]); err == nil && s.Jump != "none" {
		jump = last.Address
	}
	hash = cmp.Or(hash, fmt.Sprintf("%x", sha1.Sum([]byte(local+s.host+port+s.User+jump))))
	return strings.NewReplacer(
		"%%", "%", "%C", hash, "%d", os.Getenv("HOME"), "%h", s.host, "%i", strconv.Itoa(os.Getuid()), "%j", jump,
		"%k", cmp.Or(s.keyAlias, s.Address), "%L", short, "%l", local, "%n", s.Address, "%p", port, "%r", s.User, "%u", localUser(),
	)
}

func localUser() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return os.Getenv("USER")
}
