//go:build linux

package lab

import "context"

// OccupyApt makes the host one on its first boot: it lacks conntrack, and an `apt-get
// update` of its own holds the lock on the package lists. That one ends once another
// has been turned away, and leaves the lists empty.
func (h *Host) OccupyApt(ctx context.Context) error {
	_, err := h.Run(ctx, `set -e
		dpkg --remove conntrack
		systemd-run --unit apt-daily-lab apt-get update \
			-o Dir::Etc::SourceList=/dev/null -o APT::Update::Pre-Invoke::='touch /run/apt-busy; until [ -e /run/apt-asked ]; do sleep 0.2; done; sleep 3'
		until [ -e /run/apt-busy ]; do sleep 0.1; done
		printf '#!/bin/sh\ntouch /run/apt-asked\nexec /usr/bin/apt-get "$@"\n' | install /dev/stdin /usr/local/bin/apt-get`)
	return err
}
