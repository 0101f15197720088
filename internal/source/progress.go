package source

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// progressInterval is how often a long fetch says how far it is.
const progressInterval = 2 * time.Second

// progress passes on messages one at a time.
type progress struct {
	mu     sync.Mutex
	report func(message string)
}

func (p *progress) say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.report != nil {
		p.report(fmt.Sprintf(format, args...))
	}
}

func (p *progress) received(name string, bytes int64) {
	p.say("Fetching %s: %.1f MiB so far", name, float64(bytes)/(1<<20))
}

// meter returns a reader that reports its progress, and fails once it has passed the limit.
func (p *progress) meter(name string, body io.Reader, limit int64) io.Reader {
	return &meter{progress: p, name: name, body: body, limit: limit, reported: time.Now()}
}

type meter struct {
	progress    *progress
	name        string
	body        io.Reader
	read, limit int64
	reported    time.Time
}

func (m *meter) Read(buffer []byte) (int, error) {
	n, err := m.body.Read(buffer)
	m.read += int64(n)
	if m.read > m.limit {
		return 0, tooLarge("the download", m.limit)
	}
	if time.Since(m.reported) >= progressInterval {
		m.reported = time.Now()
		m.progress.received(m.name, m.read)
	}
	return n, err
}
