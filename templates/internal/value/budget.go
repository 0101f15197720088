package value

import (
	"context"
	"fmt"
)

// Limits, far above real use. docs/templates.md states them.
const (
	MaxText  = 32 << 20
	MaxItems = 1_000_000
	MaxDepth = 200

	maxIntBits = 4096
	maxSteps   = 10_000_000
	maxMemory  = 256 << 20
	// stepCost is how many bytes can be scanned in the time of a step.
	stepCost = 64
	// itemSize and markSize are about what an item and a mark take in memory.
	itemSize, markSize = 24, 32
)

// The errors for passing a limit.
var (
	ErrText   = fmt.Errorf("the text grows beyond %d MiB", MaxText>>20)
	ErrItems  = fmt.Errorf("a list or range has more than %d items", MaxItems)
	errDepth  = fmt.Errorf("a value contains itself, or nests deeper than %d levels", MaxDepth)
	errInt    = fmt.Errorf("an integer grows beyond %d bits", maxIntBits)
	errSteps  = fmt.Errorf("the template takes more than %d steps; look for a runaway loop", maxSteps)
	errMemory = fmt.Errorf("the template builds more than %d MiB of values; in a loop, append to a list and join it once", maxMemory>>20)
)

// A Budget bounds the time and memory of one rendering. It counts instead of
// measuring, so a template passes or fails alike on every machine.
type Budget struct {
	ctx                    context.Context
	work, nextPoll, memory int64
	// secretNumbers holds, as they print, the numbers that were read from a secret.
	secretNumbers map[string]bool
}

// NewBudget returns a full budget, which also runs out when ctx ends.
func NewBudget(ctx context.Context) *Budget { return &Budget{ctx: ctx} }

// Step charges for evaluating one node.
func (b *Budget) Step() error { return b.Scan(stepCost) }

// Scan charges for reading size bytes.
func (b *Budget) Scan(size int) error {
	if b.work += int64(size); b.work < b.nextPoll {
		return nil
	}
	if b.work > maxSteps*stepCost {
		return errSteps
	}
	b.nextPoll = b.work + 1000*stepCost
	return b.ctx.Err()
}

// Visit charges for one part of a nested value, depth levels down.
func (b *Budget) Visit(depth int) error {
	if depth > MaxDepth {
		return errDepth
	}
	return b.Scan(stepCost / 4)
}

// Allocate charges for size bytes of memory.
func (b *Budget) Allocate(size int) error {
	if b.memory += int64(size); b.memory > maxMemory {
		return errMemory
	}
	return b.Scan(size)
}

// Made charges for v, which was just built, and returns it.
func (b *Budget) Made(v any, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	if list, ok := v.(*List); ok && len(list.Items) > MaxItems {
		return nil, ErrItems
	}
	if text, ok := v.(Text); ok && len(text.S) > MaxText {
		return nil, ErrText
	}
	return v, b.Allocate(Size(v))
}

// Size estimates the bytes of v, without those of the values in it.
func Size(v any) int {
	switch v := v.(type) {
	case Text:
		return len(v.S) + markSize*(len(v.Marks)+len(v.Literals)+len(v.Secrets))
	case *List:
		return itemSize * (2 + len(v.Items))
	case *Dict:
		return 4 * itemSize * (3 + v.Len())
	case Namespace:
		return 4 * itemSize * (3 + len(v))
	default:
		return itemSize
	}
}
