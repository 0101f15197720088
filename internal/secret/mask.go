// Package secret keeps secret values out of everything that planrun prints.
package secret

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/planrun/planrun/engine"
)

// Placeholder is printed in place of a secret.
const Placeholder = "(secret)"

// A Mask hides the values that were added to it. The zero Mask is ready for
// use, and is safe for concurrent use.
//
// Each service has a mask of its own, so that one service's secret does not
// change what is printed, refused or stored for another. A program that prints
// for several makes theirs with [Mask.Child], and masks its output with the parent.
type Mask struct {
	parent *Mask

	mu    sync.Mutex
	known map[string]entry
	// forText and forNames are built when first needed.
	forText, forNames *matcher
	// borrowed holds the values of [Mask.AddBorrowed].
	borrowed map[string]bool
	// hasNumbers spares most masks the search for them.
	hasNumbers atomic.Bool
}

// An entry is what a mask knows about one value.
type entry struct {
	spellings []string
	// ordinary marks a plain word that only a Secret object holds, such as a user's name.
	ordinary bool
	// derived marks a line that [Mask.AddDerived] found.
	derived bool
	// number marks a value that is masked as a JSON number too.
	number bool
	// fromChild marks a value that only a child was given.
	fromChild bool
}

// Child returns a mask for one service, which passes all that it learns on to m.
// It starts with those secrets that were added to m itself, as by a file of
// values, and that given, a JSON value, holds. It never learns from its siblings.
func (m *Mask) Child(given any) *Mask {
	child := &Mask{parent: m}
	child.Add(m.within(joinStrings(given), func(e entry) bool { return !e.fromChild })...)
	return child
}

// Add marks values as secret, in all the spellings that they may take on.
func (m *Mask) Add(values ...string) { m.add(entry{}, values...) }

func (m *Mask) add(as entry, values ...string) {
	for _, value := range values {
		if strings.TrimSpace(value) == "" {
			continue
		}
		e := as
		for mask := m; mask != nil; mask = mask.parent {
			e.spellings = mask.learn(value, e)
			e.fromChild = true
		}
	}
}

// learn merges e with what is known of value, and returns the value's spellings.
func (m *Mask) learn(value string, e entry) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	old, known := m.known[value]
	if known {
		e = entry{old.spellings, old.ordinary && e.ordinary, old.derived || e.derived, old.number || e.number, old.fromChild && e.fromChild}
	} else if e.spellings == nil {
		e.spellings = spellings(value)
	}
	if !known || old.ordinary != e.ordinary {
		m.forText, m.forNames = nil, nil
	}
	if m.known == nil {
		m.known = map[string]entry{}
	}
	m.known[value] = e
	if e.number {
		m.hasNumbers.Store(true)
	}
	return e.spellings
}

// HasAny reports whether the mask knows a secret.
func (m *Mask) HasAny() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.known) > 0
}

// Text returns text with every secret replaced by [Placeholder].
func (m *Mask) Text(text string) string { return m.matcher(&m.forText, true).replace(text) }

// Name is [Mask.Text] for the name of something, where an ordinary word may stay.
func (m *Mask) Name(text string) string { return m.matcher(&m.forNames, false).replace(text) }

func (m *Mask) matcher(cached **matcher, withOrdinary bool) *matcher {
	m.mu.Lock()
	defer m.mu.Unlock()
	if *cached == nil {
		var forms []string
		for _, e := range m.known {
			if withOrdinary || !e.ordinary {
				forms = append(forms, e.spellings...)
			}
		}
		*cached = newMatcher(forms)
	}
	return *cached
}

// Locate returns the start and end of each part of text that [Mask.Text] would
// hide, in order. Parts that overlap are joined.
func (m *Mask) Locate(text string) [][2]int { return m.matcher(&m.forText, true).locate(text) }

// Error returns err with its message masked, for one that outlives the mask. It
// also masks each [engine.StepError] within, in place, as callers take those out.
func (m *Mask) Error(err error) error {
	if err == nil {
		return nil
	}
	masked := maskedError{err, m.Text(err.Error())}
	m.maskSteps(err)
	return masked
}

func (m *Mask) maskSteps(err error) {
	switch err := err.(type) { //nolint:errorlint // it walks the tree itself
	case *engine.StepError:
		err.Err = m.Error(err.Err)
	case interface{ Unwrap() error }:
		m.maskSteps(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			m.maskSteps(part)
		}
	}
}

type maskedError struct {
	cause   error
	message string
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.cause }
