package actions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/ssh"
)

const describeFile = `[ ! -d "$FILE" ] || { echo "$FILE is a folder" >&2; exit 1; }
[ -e "$FILE" ] || exit 0
echo "$(stat -L -c %a -- "$FILE" 2>/dev/null || stat -L -f %Lp -- "$FILE") $(sha256sum <"$FILE")"`

// The size shows a connection that was cut, which cat takes for the end of the file.
const replaceFile = `dir=$(dirname -- "$FILE")
(umask 022 && mkdir -p -- "$dir")
new=$(mktemp -- "$dir/.planrun-XXXXXX")
trap 'rm -f -- "$new"' EXIT
trap 'exit 1' HUP TERM PIPE
cat >"$new"
[ "$(wc -c <"$new")" -eq "$SIZE" ] || { echo "the upload was cut short" >&2; exit 1; }
chmod "$MODE" "$new"
sync "$new" 2>/dev/null || true
mv -f -- "$new" "$FILE"`

type uploadParams struct {
	onHost
	Path    string  `json:"path"`
	Mode    string  `json:"mode"`
	Content *string `json:"content"`
	Source  string  `json:"source"`
}

func uploadAction() engine.Action {
	return hostAction[uploadParams]{
		mayHaveFile: true, check: checkUpload, do: upload, preview: previewUpload,
		describe: func(_ *engine.Step, params uploadParams) string { return params.Path },
		inputs: func(plan *engine.Plan, params uploadParams) []string {
			if params.Source == "" {
				return nil
			}
			return []string{inDir(plan.Dir, params.Source)}
		},
	}
}

func (p uploadParams) mode() (string, error) {
	mode, err := strconv.ParseUint(cmp.Or(p.Mode, "0644"), 8, 12)
	if err != nil {
		return "", fmt.Errorf("params.mode must be octal, such as \"0600\", not %q", p.Mode)
	}
	return strconv.FormatUint(mode, 8), nil
}

func checkUpload(step *engine.Step, params uploadParams) error {
	if params.Path == "" {
		return errors.New("it needs params.path")
	}
	if countGiven(step.File != nil, params.Content != nil, params.Source != "") != 1 {
		return errors.New("it needs one of `file`, params.content and params.source")
	}
	_, err := params.mode()
	return err
}

// withContent opens what a step uploads.
func withContent(call *engine.Call, params uploadParams, use func(io.ReadSeeker) error) error {
	switch {
	case call.Step.File != nil:
		return use(strings.NewReader(call.Step.File.Text))
	case params.Content != nil:
		return use(strings.NewReader(*params.Content))
	}
	path := inDir(call.Plan.Dir, params.Source)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

func previewUpload(ctx context.Context, host remote, call *engine.Call, params uploadParams) (verb engine.Verb, err error) {
	err = withContent(call, params, func(content io.ReadSeeker) (err error) {
		verb, _, err = compareFile(ctx, host, params, content, call.Step.SkipIfExists)
		return err
	})
	return verb, err
}

func upload(ctx context.Context, host remote, call *engine.Call, params uploadParams) (result engine.Result, err error) {
	err = withContent(call, params, func(content io.ReadSeeker) error {
		verb, env, err := compareFile(ctx, host, params, content, call.Step.SkipIfExists)
		if verb.Differs() {
			_, err = host.run(ctx, ssh.Command{Script: replaceFile, Env: env, Stdin: content})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", params.Path, err)
		}
		result = host.changed(call, params.Path, verb)
		result.Skipped = verb == engine.Kept
		return nil
	})
	return result, err
}

// compareFile says what an upload has to do, and returns the variables for doing it.
func compareFile(ctx context.Context, host remote, params uploadParams, content io.ReadSeeker, keep bool) (engine.Verb, map[string]string, error) {
	sum := sha256.New()
	size, readErr := io.Copy(sum, content)
	_, seekErr := content.Seek(0, io.SeekStart)
	mode, modeErr := params.mode()
	if err := errors.Join(readErr, seekErr, modeErr); err != nil {
		return "", nil, err
	}
	env := map[string]string{"FILE": params.Path, "MODE": mode, "SIZE": strconv.FormatInt(size, 10)}
	switch live, err := host.run(ctx, ssh.Command{Script: describeFile, Env: env}); {
	case err != nil:
		return "", nil, err
	case live == "":
		return engine.Created, env, nil
	case keep:
		return engine.Kept, env, nil
	case strings.HasPrefix(live, fmt.Sprintf("%s %x ", mode, sum.Sum(nil))):
		return engine.Unchanged, env, nil
	}
	return engine.Updated, env, nil
}
