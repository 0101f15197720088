package fanout_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planrun/planrun/internal/fanout"
)

func TestAllKeepsToTheLimitAndJoinsErrorsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running, overLimit atomic.Int32
		err := fanout.All(6, 3, func(i int) error {
			if running.Add(1) > 3 {
				overLimit.Add(1)
			}
			defer running.Add(-1)
			time.Sleep(time.Duration(10-i) * time.Second)
			return fmt.Errorf("%d", i)
		})
		if got, want := err.Error(), "0\n1\n2\n3\n4\n5"; got != want || overLimit.Load() > 0 {
			t.Errorf("got %q, want %q; %d calls were over the limit", got, want, overLimit.Load())
		}
	})
}

func TestUntilErrorStartsNothingAfterAFailure(t *testing.T) {
	calls := 0
	err := fanout.UntilError(5, 1, func(i int) error {
		calls++
		if i == 1 {
			return fmt.Errorf("%d failed", i)
		}
		return nil
	})
	if calls != 2 || err == nil || err.Error() != "1 failed" {
		t.Errorf("%d calls, and the error %v", calls, err)
	}
}
