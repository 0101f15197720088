package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/planrun/planrun/internal/manifest"
)

func TestAFolderBehindALinkIsNeverPassedOver(t *testing.T) {
	configMap := func(name string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}")}
	}
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Mode: os.ModeSymlink, Data: []byte(target)}
	}
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"shared/a.yaml": configMap("a"),
		"good/a.yaml":   link("../shared/a.yaml"),
		"good/.hidden":  link("../shared"),
		"bad/b.yaml":    configMap("b"),
		"bad/more":      link("../shared"),
		"alias":         link("good"),
	})
	if err != nil {
		t.Fatal(err)
	}

	if documents, err := manifest.ReadFiles(filepath.Join(dir, "alias"), "alias"); err != nil || len(documents) != 1 {
		t.Errorf("a linked root with a linked file gave %d documents and %v", len(documents), err)
	}
	if _, err := manifest.ReadFiles(filepath.Join(dir, "bad"), "bad"); err == nil || !strings.HasPrefix(err.Error(), "bad/more is a link to a folder") {
		t.Errorf("a link to a folder gave %v", err)
	}
}
