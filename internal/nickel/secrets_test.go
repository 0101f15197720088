package nickel_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAReportHidesTheLoginInAnAddress(t *testing.T) {
	report := fmt.Sprint(export(t, `{ repo = "https://me:hunter2@example.com/charts", name = nobody }`, new(any)))
	if !strings.Contains(report, "https://(secret)@example.com/charts") || strings.Contains(report, "hunter2") {
		t.Errorf("got:\n%s", report)
	}
}
