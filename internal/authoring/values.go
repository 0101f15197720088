// Package authoring does the work of the commands that need no cluster: values, render, validate and test.
package authoring

import (
	"context"
	"fmt"

	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/taskserv"
)

// Fields lists the values of the taskserv that an argument names. If flags or
// a workspace set any, each field has what it comes to in place of its default.
func Fields(ctx context.Context, loader *load.Loader, arg string) ([]taskserv.Field, error) {
	evaluator, request, err := loader.Request(ctx, arg)
	if err != nil {
		return nil, err
	}
	if request.Source != nil {
		return nil, fmt.Errorf("%s is no taskserv; a chart lists its values in its values.yaml", arg)
	}
	fields, err := evaluator.Fields(ctx, request.Folder)
	if _, isService := load.ServiceNamedBy(arg); err != nil || !loader.HasValues() && !isService {
		return fields, err
	}
	loaded, err := evaluator.Load(ctx, request)
	if err != nil {
		return nil, err
	}
	return loaded.Fill(fields), nil
}
