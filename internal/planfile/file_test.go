package planfile_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/planfile"
)

const (
	plainSample, encryptedSample = "testdata/format-1.json", "testdata/format-1-encrypted.json"
	sampleKey                    = "the-key-of-the-sample-which-is-no-secret"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// onNewMachine gives the test a home with no key in it.
func onNewMachine(t *testing.T, key string) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv(planfile.KeyVariable, key)
}

func readContent(t *testing.T, content []byte) (*planfile.Plan, error) {
	path := filepath.Join(t.TempDir(), "plan")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return planfile.Read(path)
}

func TestTheSampleOpensWholeHoweverItWasSaved(t *testing.T) {
	content := must(os.ReadFile(plainSample))
	var file struct{ Plan any }
	if err := json.Unmarshal(content, &file); err != nil {
		t.Fatal(err)
	}
	for _, content := range [][]byte{content, append([]byte("\ufeff"), bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))...)} {
		plan := must(readContent(t, content))
		var again any
		if err := json.Unmarshal(must(json.Marshal(plan)), &again); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(file.Plan, again); diff != "" {
			t.Error(diff)
		}
		task := must(plan.Parts[0].Bundle.Open(actions.For)).Task(plan.Parts[0].Operation)
		if got := kube.Field[string](task.Steps[0].Manifests[0].Object, "data", "setting"); got != "two" {
			t.Errorf("the setting is %q", got)
		}
	}
}

func TestADamagedPlanIsRefused(t *testing.T) {
	onNewMachine(t, sampleKey)
	random := rand.New(rand.NewPCG(1, 2))
	for _, sample := range []string{plainSample, encryptedSample} {
		content, whole := must(os.ReadFile(sample)), must(planfile.Read(sample))
		for range 200 {
			at := random.IntN(len(content) - 1)
			flipped := slices.Clone(content)
			flipped[at] ^= 1 << random.IntN(8)
			for _, damaged := range [][]byte{flipped, content[:at]} {
				// A flip may leave the meaning as it was, as in the case of a field's name.
				if plan, err := readContent(t, damaged); err == nil && !cmp.Equal(plan, whole) {
					t.Fatalf("%s is accepted with damage at byte %d", sample, at)
				}
			}
		}
	}
	for content, want := range map[string]string{
		`{"format": "planrun/plan", "version": 2, "sha256": 5}`: "upgrade planrun",
		"apiVersion: v1": "no saved plan",
	} {
		if _, err := readContent(t, []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func TestAPlanWithSecretsOpensOnlyWithItsKey(t *testing.T) {
	onNewMachine(t, sampleKey)
	plan, path := must(planfile.Read(encryptedSample)), filepath.Join(t.TempDir(), "plan")
	onNewMachine(t, "a-short-password")
	if _, err := plan.Write(path); err == nil {
		t.Error("a short key was accepted")
	}

	onNewMachine(t, "")
	keyFile := must(plan.Write(path))
	if mode := must(os.Stat(keyFile)).Mode(); mode != 0o600 {
		t.Errorf("the machine's key has the mode %v", mode)
	}
	must(plan.Write(path + "2")) // which must keep the key
	if diff := cmp.Diff(plan, must(planfile.Read(path))); diff != "" {
		t.Error(diff)
	}
	machineKey := string(must(os.ReadFile(keyFile)))
	for key, want := range map[string]string{"": "set PLANRUN_PLAN_KEY", sampleKey: "another key", machineKey: ""} {
		onNewMachine(t, key)
		if _, err := planfile.Read(path); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("with the key %q: %v", key, err)
		}
	}
}
