package text

import (
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// udiff's own search is exact for this many lines, and gives up on larger changes.
	fewLines = 100
	// diffmatchpatch encodes each distinct line as a rune, and there are not many more runes.
	tooManyLines = 1_000_000
	// After diffTimeout, whatever has not been matched shows as replaced.
	diffTimeout = 10 * time.Second
)

// Diff returns a unified diff with as few changed lines as possible, or "" if the texts are equal.
func Diff(oldName, newName, before, after string) string {
	if before == after {
		return ""
	}
	if lines := strings.Count(before, "\n") + strings.Count(after, "\n"); lines < fewLines || lines > tooManyLines {
		return udiff.Unified(oldName, newName, before, after)
	}
	// It fails only for edits that overlap or are out of range.
	unified, _ := udiff.ToUnified(oldName, newName, before, lineEdits(before, after), udiff.DefaultContextLines)
	return unified
}

// lineEdits finds the shortest edit script with Myers' algorithm, as git does.
func lineEdits(before, after string) []udiff.Edit {
	// With no DiffTimeout, the library skips a shortcut that mismatches repeated blocks.
	var differ diffmatchpatch.DiffMatchPatch
	old, fresh, lines := differ.DiffLinesToChars(before, after)
	chunks := differ.DiffCleanupMerge(differ.DiffBisect(old, fresh, time.Now().Add(diffTimeout)))

	var edits []udiff.Edit
	offset := 0
	for _, chunk := range differ.DiffCharsToLines(chunks, lines) {
		switch chunk.Type {
		case diffmatchpatch.DiffInsert:
			edits = append(edits, udiff.Edit{Start: offset, End: offset, New: chunk.Text})
			continue
		case diffmatchpatch.DiffDelete:
			edits = append(edits, udiff.Edit{Start: offset, End: offset + len(chunk.Text)})
		}
		offset += len(chunk.Text)
	}
	return edits
}
