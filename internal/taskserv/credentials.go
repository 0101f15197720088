package taskserv

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/values"
)

// credentialDirs gives the workspace's folder to each credential whose file or
// command the workspace chose. The values keep the paths as they were written, so
// that the digest of the inputs is the same in every checkout.
func (t *Taskserv) credentialDirs() map[string]string {
	credentials, _ := t.Values["credentials"].(map[string]any)
	if t.workspaceDir == "" || len(credentials) == 0 {
		return nil
	}
	var given []string
	text.MapStrings(t.given.Record(), func(value string) any {
		given = append(given, value)
		return nil
	})
	dirs := map[string]string{}
	for key := range credentials {
		givenAt := func(path ...string) string {
			value, _ := append(values.Path{key}, path...).In(credentials)
			if words, _ := value.([]any); len(words) > 0 {
				value = words[0]
			}
			if word, _ := value.(string); slices.Contains(given, word) {
				return word
			}
			return ""
		}
		// For compatibility, a file at that path in the taskserv's folder wins.
		file := givenAt("from_file") + givenAt("from_age")
		_, missing := os.Stat(filepath.Join(t.Folder.Dir, file))
		if file != "" && missing != nil || givenAt("from_sops", "file") != "" || givenAt("from_command") != "" {
			dirs[key] = t.workspaceDir
		}
	}
	return dirs
}

// credentialsNeedingKeys names the credentials that must be decrypted, or come from a command.
func (t *Taskserv) credentialsNeedingKeys() (names []string) {
	credentials, _ := t.Values["credentials"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(credentials)) {
		fields, _ := credentials[name].(map[string]any)
		if age, _ := fields["from_age"].(string); age != "" || fields["from_sops"] != nil || fields["from_command"] != nil {
			names = append(names, name)
		}
	}
	return names
}
