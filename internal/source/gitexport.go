package source

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A gitFile is a line of git ls-tree.
type gitFile struct {
	name, mode, object string
	size               int64
}

const (
	gitLinkMode    = "120000"
	gitProgramMode = "100755"
)

// export writes a commit's files as they are stored. A checkout would apply line endings
// and filters, so its digest would depend on the user's settings.
func (g git) export(ctx context.Context, commit string, w *treeWriter) error {
	files, err := g.listFiles(ctx, commit)
	if err != nil {
		return err
	}
	var objects strings.Builder
	for _, file := range files {
		objects.WriteString(file.object + "\n")
	}
	return g.stream(ctx, objects.String(), []string{"cat-file", "--batch", "--buffer"}, func(output *bufio.Reader) error {
		for _, file := range files {
			if err := file.copy(output, w); err != nil {
				return err
			}
		}
		return nil
	})
}

// listFiles checks the limits as it reads, since a small commit can name one folder a million times. Submodules are left out.
func (g git) listFiles(ctx context.Context, commit string) (files []gitFile, err error) {
	left := budget{limit: maxCheckout}
	err = g.stream(ctx, "", []string{"ls-tree", "-r", "-t", "-z", "--long", commit}, func(output *bufio.Reader) error {
		for {
			line, err := output.ReadString(0)
			if err == io.EOF {
				return nil
			}
			facts, name, _ := strings.Cut(strings.TrimSuffix(line, "\x00"), "\t")
			fields := strings.Fields(facts)
			if err != nil || len(fields) != 4 {
				return cmp.Or(err, fmt.Errorf("git ls-tree printed %q", line))
			}
			size, _ := strconv.ParseInt(fields[3], 10, 64) // only a blob has one
			if err := left.spend(size); err != nil {
				return err
			}
			if fields[1] == "blob" {
				files = append(files, gitFile{name: name, mode: fields[0], object: fields[2], size: size})
			}
		}
	})
	return files, err
}

// copy reads one answer of git cat-file: a header line, the content and a newline.
func (f gitFile) copy(output *bufio.Reader, w *treeWriter) error {
	header, err := output.ReadString('\n')
	if err != nil || header != fmt.Sprintf("%s blob %d\n", f.object, f.size) {
		return fmt.Errorf("git cannot read its file %q", f.name)
	}
	content := io.LimitReader(output, f.size)
	switch {
	case f.mode != gitLinkMode:
		err = w.file(f.name, f.mode == gitProgramMode, content)
	case f.size > maxLink:
		err = fmt.Errorf("its link %q is longer than a path can be", f.name)
	default:
		var target []byte
		if target, err = io.ReadAll(content); err == nil {
			err = w.link(f.name, string(target))
		}
	}
	if err == nil {
		_, err = output.Discard(1)
	}
	return err
}

// stream lets read take git's output as it comes, and stops git if read fails.
func (g git) stream(ctx context.Context, input string, args []string, read func(*bufio.Reader) error) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	command := g.command(running, args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	if err := read(bufio.NewReaderSize(output, 1<<16)); err != nil {
		stop()
		_ = command.Wait() // it was killed
		return cmp.Or(context.Cause(ctx), err)
	}
	if err := command.Wait(); err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("git %s: %w", args[0], err))
	}
	return nil
}
