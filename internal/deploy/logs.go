package deploy

import (
	"context"
	"fmt"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/logs"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
)

// Logs passes on the masked log lines of an instance's pods, one call at a time, until line returns an error.
func (d Deployer) Logs(ctx context.Context, instance bundle.Instance, query logs.Query, line func(logs.Line) error) error {
	ctx = kube.WithRequestOptions(ctx, func(options *kube.RequestOptions) {
		options.Notify = func(kind engine.EventType, message string) {
			if d.Report != nil {
				d.Report(engine.Event{Time: time.Now(), Type: kind, Name: instance.Name, Namespace: instance.Namespace, Message: d.Mask.Text(message)})
			}
		}
	})
	read := func(ctx context.Context) (s *pass.State, err error) {
		err = d.bounded(ctx, func(ctx context.Context) (err error) {
			if s, err = pass.ReadState(ctx, d.Client, d.Mask, instance); err != nil {
				return err
			}
			_, _ = s.History.Current(ctx) // it tells the mask of secrets, and logs matter most when things are damaged
			return learnSecrets(ctx, s)
		})
		return s, err
	}
	s, err := read(ctx)
	if err == nil && s.Record.Last() == nil {
		err = fmt.Errorf("%s is not installed on %s", instance, d.Client.Target)
	}
	if err != nil {
		return d.Mask.Error(err)
	}
	reader := logs.Reader{State: s, Query: query, Line: line, OnNewPod: func(ctx context.Context) error {
		_, err := read(ctx) // a run may have brought new secrets with it
		return err
	}}
	if query.Follow {
		return d.Mask.Error(reader.Follow(ctx))
	}
	return d.Mask.Error(d.bounded(ctx, reader.Read))
}
