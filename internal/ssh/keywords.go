package ssh

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kevinburke/ssh_config"

	"github.com/planrun/planrun/internal/text"
)

// keywords looks up the values of an ssh_config keyword for one host, first one first.
type keywords func(keyword string) []string

// hashKeyword looks up what the installed ssh makes of %C, which depends on its version.
const hashKeyword = "%C"

// readConfig prefers `ssh -G`, which alone implements every rule of Match. But ssh
// reads the account's home folder and ignores $HOME, so it comes first only if the two
// agree.
func (o Options) readConfig(ctx context.Context, target Target) (keywords, error) {
	if account, err := user.Current(); err == nil && account.HomeDir == os.Getenv("HOME") {
		if resolved := o.resolveWithSSH(ctx, target); resolved != nil {
			return resolved, nil
		}
	}
	parsed, err := o.parseConfig(target.Address)
	if err != nil {
		if resolved := o.resolveWithSSH(ctx, target); resolved != nil {
			return resolved, nil
		}
	}
	return parsed, err
}

// resolveWithSSH returns nil if there is no ssh program, or it cannot read the files.
func (o Options) resolveWithSSH(ctx context.Context, target Target) keywords {
	args := []string{"-G", "-o", "ControlPath=%C"}
	for flag, value := range map[string]string{"-F": o.ConfigFile, "-J": target.Jump, "-l": target.User, "-p": strconv.Itoa(target.Port)} {
		if value != "" && value != "0" {
			args = append(args, flag, value)
		}
	}
	out, err := exec.CommandContext(ctx, "ssh", append(args, "--", target.Address)...).Output()
	if err != nil {
		return nil
	}
	values := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[keyword] = append(values[keyword], value)
	}
	values[strings.ToLower(hashKeyword)] = values["controlpath"]
	return func(keyword string) []string { return values[strings.ToLower(keyword)] }
}

func (o Options) parseConfig(host string) (keywords, error) {
	files := []string{o.ConfigFile}
	if o.ConfigFile == "" {
		files = []string{filepath.Join(os.Getenv("HOME"), ".ssh", "config"), "/etc/ssh/ssh_config"}
	}
	var configs []*ssh_config.Config
	for _, file := range files {
		content, err := text.ReadPath(file)
		if errors.Is(err, fs.ErrNotExist) && o.ConfigFile == "" {
			continue
		}
		if err != nil {
			return nil, err
		}
		config, err := ssh_config.DecodeBytes(text.Clean(content))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		configs = append(configs, config)
	}
	return func(keyword string) (values []string) {
		for _, config := range configs {
			found, _ := config.GetAll(host, keyword) // it fails only on syntax, which is already checked
			values = append(values, found...)
		}
		return values
	}, nil
}
