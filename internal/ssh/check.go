package ssh

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Check reports what would fail any connection to the target. It contacts nothing.
func (t Target) Check() error {
	var errs []error
	if t.HostKey != "" {
		errs = append(errs, pinHostKey(t.HostKey, &ssh.ClientConfig{}))
	}
	if t.Jump != "" {
		for hop := range strings.SplitSeq(t.Jump, ",") {
			if _, err := ParseTarget(strings.TrimSpace(hop)); err != nil {
				errs = append(errs, fmt.Errorf("jump: %w", err))
			}
		}
	}
	return errors.Join(errs...)
}
