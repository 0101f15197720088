package kustomize

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
)

var remote = regexp.MustCompile(`(?i)^(git::|\w+://|[\w.-]+@[\w.-]+[:/]|github\.com[:/])`)

// firstRemote returns the first file or base that a build would fetch because of this file.
func firstRemote(file string, content []byte) string {
	paths := pluginPaths(content)
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file)) {
		paths = kustomizationPaths(content)
	}
	for _, path := range paths {
		for _, path := range []string{path, path[strings.IndexByte(path, '=')+1:]} { // a generator's file may follow a key
			if !remote.MatchString(path) {
				continue
			}
			// A URL is fetched even if there is a file of that name.
			if _, err := os.Stat(filepath.Join(filepath.Dir(file), path)); err != nil || strings.Contains(path, "://") {
				return path
			}
		}
	}
	return ""
}

func kustomizationPaths(content []byte) []string {
	var k types.Kustomization
	if k.Unmarshal(content) != nil {
		return nil // the build reports it
	}
	k.FixKustomization()
	paths := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, plugin := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		paths = append(append(paths, plugin), pluginPaths([]byte(plugin))...) // it is a path, or the configuration itself
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // kustomizations still use it
		paths = append(paths, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // as above
		paths = append(paths, string(patch))
	}
	for _, replacement := range k.Replacements {
		paths = append(paths, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		paths = slices.Concat(paths, generator.FileSources, generator.EnvSources)
	}
	for _, generator := range k.SecretGenerator {
		paths = slices.Concat(paths, generator.FileSources, generator.EnvSources)
	}
	return paths
}

// pluginPaths lists the files that configurations of the built-in generators and transformers name.
func pluginPaths(content []byte) (paths []string) {
	if !bytes.Contains(content, []byte(konfig.BuiltinPluginApiVersion)) {
		return nil
	}
	nodes, _ := kio.FromBytes(content) // what is no YAML is no configuration
	for _, node := range nodes {
		var plugin struct {
			Path           string
			TargetFilePath string `yaml:"targetFilePath"`
			Paths          []string
			Files, Envs    []string
			Replacements   []struct{ Path string }
		}
		if node.GetApiVersion() == konfig.BuiltinPluginApiVersion {
			_ = node.YNode().Decode(&plugin) // the build reports a fault
		}
		paths = slices.Concat(paths, []string{plugin.Path, plugin.TargetFilePath}, plugin.Paths, plugin.Files, plugin.Envs)
		for _, replacement := range plugin.Replacements {
			paths = append(paths, replacement.Path)
		}
	}
	return paths
}
