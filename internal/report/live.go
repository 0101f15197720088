package report

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planrun/planrun/engine"
)

const (
	frameTime = 100 * time.Millisecond
	maxRows   = 4
)

// A liveArea is the lines at the bottom of a terminal that show progress:
// one for each run, with its step, its time so far and what it waits for.
type liveArea struct {
	stream Stream
	mu     *sync.Mutex // the printer's
	stop   chan struct{}
	done   chan struct{}

	lines []*liveLine
	drawn int
}

type liveLine struct {
	key, title, waiting string
	since               time.Time // zero while a service waits to begin
}

func startLive(stream Stream, mu *sync.Mutex) *liveArea {
	area := &liveArea{stream: stream, mu: mu, stop: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(area.done)
		ticker := time.NewTicker(frameTime)
		defer ticker.Stop()
		for frame := 0; ; frame++ {
			select {
			case <-ticker.C:
				area.draw(frame)
			case <-area.stop:
				return
			}
		}
	}()
	return area
}

func (a *liveArea) close() {
	close(a.stop)
	<-a.done
	a.erase()
}

// track keeps a run's line up to date.
func (a *liveArea) track(key string, event engine.Event) {
	i := slices.IndexFunc(a.lines, func(line *liveLine) bool { return line.key == key })
	if i < 0 && (event.Type == engine.EventRunStarted || event.Type == engine.EventWaiting && event.Service != "") {
		i, a.lines = len(a.lines), append(a.lines, &liveLine{key: key, title: event.Service + ":"})
	}
	if i < 0 {
		return
	}
	line := a.lines[i]
	retitle := func(title string) {
		line.title, line.waiting = title, ""
		if event.Service == "" {
			line.since = time.Now()
		} else {
			line.title = event.Service + ": " + title
		}
	}
	switch event.Type {
	case engine.EventRunStarted:
		line.since = time.Now()
		retitle("preflight")
	case engine.EventStepStarted:
		retitle(titleOf(event))
	case engine.EventStepFinished:
		retitle("recording")
	case engine.EventWaiting:
		line.waiting = "waiting for " + event.Message
	case engine.EventRunFinished:
		a.lines = slices.Delete(a.lines, i, i+1)
	}
}

func (a *liveArea) draw(frame int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	width, height := a.stream.size()
	room := max(height-2, 2)
	var running, queued []string
	for _, line := range a.lines {
		if line.since.IsZero() {
			queued = append(queued, "  "+a.stream.Paint(Faint, fit(line.title+" "+line.waiting, width)))
			continue
		}
		rows := line.rows(width, min(maxRows, room/len(a.lines)))
		rows[0] = a.stream.Paint(Cyan, string(spinner[frame%len(spinner)])) + " " + rows[0]
		running = append(running, rows...)
	}
	shown := slices.Concat(running, queued)
	if len(shown) > room {
		shown = append(shown[:room-1], "  "+fit(fmt.Sprintf("and %d more", len(shown)-room+1), width))
	}

	// One write for the frame, so that it does not flicker.
	var out strings.Builder
	out.WriteString(a.rewind())
	for _, line := range shown {
		out.WriteString(line + "\n")
	}
	a.drawn = len(shown)
	_, _ = a.stream.Write([]byte(out.String()))
}

// rows lays a line out. The reason for a wait comes last and would be cut off, so
// a wait that does not fit gets rows of its own, up to most.
func (l *liveLine) rows(width, most int) []string {
	head := fmt.Sprintf("%-34s %.1fs  ", l.title, time.Since(l.since).Seconds())
	if whole := fit(head+l.waiting, width); most < 2 || len(whole) == len(head+l.waiting) {
		return []string{whole}
	}
	rows := []string{fit(head, width)}
	for part := range slices.Chunk([]rune(l.waiting), max(width-5, 1)) {
		rows = append(rows, "    "+fit(string(part), width))
	}
	return rows[:min(len(rows), most)]
}

// fit cuts text to follow a spinner on one line, as a line that wrapped could not be erased.
func fit(text string, width int) string {
	runes := []rune(strings.NewReplacer("\n", " ", "\t", " ").Replace(text))
	return string(runes[:min(len(runes), max(width-3, 0))])
}

// erase clears the area until the next frame. A nil area has nothing to clear.
func (a *liveArea) erase() {
	if a != nil && a.drawn > 0 {
		_, _ = a.stream.Write([]byte(a.rewind()))
		a.drawn = 0
	}
}

func (a *liveArea) rewind() string {
	if a.drawn == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", a.drawn)
}
