package proxy_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/test/proxy"
)

func onFirstWrite(verdict proxy.Verdict) proxy.Hook {
	return func(r proxy.Request) proxy.Verdict {
		if r.WriteNumber == 1 {
			return verdict
		}
		return proxy.Pass()
	}
}

func TestAFaultFailsOneWrite(t *testing.T) {
	broken := func(err error) bool { return err != nil && apierrors.ReasonForError(err) == "" }
	for name, test := range map[string]struct {
		verdict proxy.Verdict
		is      func(error) bool
		stored  bool
	}{
		"403":           {proxy.Answer(http.StatusForbidden, 0), apierrors.IsForbidden, false},
		"410":           {proxy.Answer(http.StatusGone, 0), apierrors.IsResourceExpired, false},
		"429":           {proxy.Answer(http.StatusTooManyRequests, 0), apierrors.IsTooManyRequests, false},
		"500":           {proxy.Answer(http.StatusInternalServerError, 0), apierrors.IsInternalError, false},
		"reset":         {proxy.Reset(), broken, false},
		"dropped reply": {proxy.DropReply(), broken, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, proxy.Options{Hook: onFirstWrite(test.verdict)})
			if err := create(t.Context(), f.proxied, "a"); !test.is(err) {
				t.Errorf("error = %v", err)
			}
			if stored := f.stored(t.Context(), "a"); stored != test.stored {
				t.Errorf("stored = %v, want %v", stored, test.stored)
			}
			if err := create(t.Context(), f.proxied, "b"); err != nil || !f.stored(t.Context(), "b") {
				t.Errorf("the next write failed too: %v", err)
			}
		})
	}
}

func TestClientsObeyRetryAfter(t *testing.T) {
	f := newFixture(t, proxy.Options{Hook: onFirstWrite(proxy.Answer(http.StatusTooManyRequests, time.Millisecond))})
	start := time.Now()
	must(t, create(t.Context(), f.proxied, "a"))
	if took, writes := time.Since(start), f.Writes(); took < time.Second || len(writes) != 2 {
		t.Errorf("took %v and made %v", took, writes)
	}
}

func TestAHeldRequestArrivesOnlyOnceReleased(t *testing.T) {
	release, result := make(chan struct{}), make(chan error, 1)
	f := newFixture(t, proxy.Options{Hook: onFirstWrite(proxy.Hold(release))})
	go func() { result <- create(t.Context(), f.proxied, "a") }()
	time.Sleep(300 * time.Millisecond)
	if f.stored(t.Context(), "a") {
		t.Error("stored while held")
	}
	close(release)
	must(t, <-result)
	if !f.stored(t.Context(), "a") {
		t.Error("not stored after the release")
	}
}

func TestThenRunsBetweenTheWriteAndItsReply(t *testing.T) {
	for _, verdict := range []proxy.Verdict{proxy.Pass(), proxy.DropReply()} {
		f := newFixture(t, proxy.Options{})
		var stored atomic.Bool
		f.SetHook(onFirstWrite(verdict.Then(func() { stored.Store(f.stored(t.Context(), "a")) })))
		if err := create(t.Context(), f.proxied, "a"); !stored.Load() {
			t.Errorf("the callback had not seen the write when the client got %v", err)
		}
	}
}
