package source

import (
	"fmt"

	"github.com/planrun/planrun/internal/text"
)

// The limits on what is fetched. docs/remote.md states them.
const (
	maxDownload = text.MaxFileSize // a chart, a taskserv or a manifest file
	maxIndex    = 100 << 20
	maxUnpacked = 100 << 20
	maxCheckout = 1 << 30 // both what git receives and the commit's files
	maxFiles    = 100_000
	maxTags     = 100_000
	maxLink     = 4096
)

func tooLarge(what string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB", what, limit>>20)
}

// A budget counts the files of an archive or a commit before they are written.
type budget struct {
	limit, bytes int64
	files        int
}

func (b *budget) spend(size int64) error {
	if size > b.limit-b.bytes {
		return tooLarge("its unpacked content", b.limit)
	}
	b.bytes += size
	b.files++
	if b.files > maxFiles {
		return fmt.Errorf("it has more than the limit of %d files", maxFiles)
	}
	return nil
}
