package actions

import (
	"context"

	"github.com/planrun/planrun/engine"
)

// Apply applies a file's objects for an action of your own, as 'apply does: with
// the checks of ownership, and recorded in the instance's inventory. Called from
// [engine.Previewer.Preview], it is a dry run. The caller reports the changes.
//
// To have the objects pruned, checked for drift and rolled back, the action also
// declares them, as an [engine.Declarer].
func Apply(ctx context.Context, call *engine.Call, file *engine.File) ([]engine.Change, error) {
	return onFile(ctx, call, file, engine.Effects{Creates: true}, applyObjects)
}

// Delete is [Apply] for deleting, as 'delete does: through every guard, and waiting until the objects have gone.
func Delete(ctx context.Context, call *engine.Call, file *engine.File) ([]engine.Change, error) {
	return onFile(ctx, call, file, engine.Effects{Deletes: true}, deleteObjects)
}

func onFile(ctx context.Context, call *engine.Call, file *engine.File, effects engine.Effects, do stepFunc[noParams]) ([]engine.Change, error) {
	if err := checkFile(&engine.Step{File: file}, needsFile); err != nil {
		return nil, err
	}
	effects.Objects = file
	s, err := stepRunOf(call, effects)
	if err != nil {
		return nil, err
	}
	return do(ctx, s, noParams{})
}
