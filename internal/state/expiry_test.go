package state

import (
	"strings"
	"testing"
	"time"

	"github.com/planrun/planrun/internal/kube"
)

func TestALeaseExpiresOnlyAfterBeingWatchedForItsDuration(t *testing.T) {
	for name, c := range map[string]struct {
		versions string // one for each read; "-" is no lease
		gap      time.Duration
		declared int64
		want     bool
	}{
		"at first sight":                {"1", time.Second, 3, false},
		"one read short":                {"1 1 1", time.Second, 3, false},
		"for its duration":              {"1 1 1 1", time.Second, 3, true},
		"renewed at the last moment":    {"1 1 1 2", time.Second, 3, false},
		"renewed, and then abandoned":   {"1 2 2 2 2", time.Second, 3, true},
		"released and taken by another": {"1 1 1 - 2 2", time.Second, 3, false},
		"longer than the waiter's own":  {"1 1 1 1", time.Second, 10, false},
		"without a duration":            {"1 1 1", time.Second, 0, false},
		"across an API server's outage": {"1 1", time.Hour, 3, false},
	} {
		t.Run(name, func(t *testing.T) {
			var observed observation
			now := time.Now()
			for version := range strings.FieldsSeq(c.versions) {
				lease := &kube.Object{Object: map[string]any{
					"metadata": map[string]any{"resourceVersion": version, "creationTimestamp": "2001-01-01T00:00:00Z"},
					"spec":     map[string]any{"leaseDurationSeconds": c.declared, "renewTime": "2001-01-01T00:00:00.000000Z"},
				}}
				if version == "-" {
					lease = nil
				}
				now = now.Add(c.gap)
				observed.update(lease, now)
			}
			if got := observed.expired(3 * time.Second); got != c.want {
				t.Errorf("expired is %t, want %t", got, c.want)
			}
		})
	}
}
