//go:build e2e

// Package e2e tests planrun on the hosts of test/lab. Run it as root, with `make e2e`.
package e2e

import (
	"os"
	"testing"

	"github.com/planrun/planrun/test/lab"
)

func TestMain(m *testing.M) { os.Exit(lab.Main(m)) }
