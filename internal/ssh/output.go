package ssh

import (
	"bytes"
	"strings"
	"sync"

	"github.com/planrun/planrun/internal/text"
)

const (
	maxOutput   = 32 << 20
	maxPreamble = 64 << 10
	tailLines   = 20
	// startMark begins a command's output. What comes before is a login script's.
	startMark = "--planrun--\n"
)

// An output gathers what a command prints. Standard output is written to it.
type output struct {
	command        Command
	stdout, stderr *text.Lines
	captured       strings.Builder
	preamble       []byte // what has come so far, until started
	started        bool
	// err is the failure of the command's Stdout, after which abort stops the command.
	err   error
	abort func()

	mu   sync.Mutex
	tail []string // of both streams, in the order the lines came
}

func newOutput(command Command, abort func()) *output {
	o := &output{command: command, abort: abort}
	o.stdout, o.stderr = text.NewLines(o.add), text.NewLines(o.add)
	return o
}

func (o *output) Write(p []byte) (int, error) {
	own := p
	if !o.started {
		o.preamble = append(o.preamble[max(0, len(o.preamble)-maxPreamble):], p...)
		_, own, o.started = bytes.Cut(o.preamble, []byte(startMark))
	}
	if o.command.Stdout != nil {
		o.stream(own)
		return len(p), nil
	}
	if o.captured.Len() <= maxOutput {
		o.captured.Write(own)
	}
	if !o.command.Secret {
		_, _ = o.stdout.Write(own) // it takes any write
	}
	return len(p), nil
}

func (o *output) stream(p []byte) {
	if o.err != nil {
		return
	}
	if _, o.err = o.command.Stdout.Write(p); o.err != nil {
		o.abort()
	}
}

// flush ends the output. If the command never started, the login's output may say why.
func (o *output) flush() {
	if !o.started {
		_, _ = o.stdout.Write(o.preamble)
	}
	o.stdout.Flush()
	o.stderr.Flush()
}

func (o *output) add(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail = append(o.tail[max(0, len(o.tail)+1-tailLines):], line)
	if o.command.Log != nil {
		o.command.Log(line)
	}
}
