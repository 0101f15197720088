package server

import (
	"context"
	"errors"
	"time"

	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/cluster"
)

// The pause between tries to finish an earlier change doubles, so that one which cannot be
// finished seldom keeps other changes out.
const (
	firstPause   = 2 * time.Second
	longestPause = 30 * time.Minute
)

// change runs one change at a time. Its context is the server's and never a request's, so
// that a client which hangs up does not stop it.
func (s *Server) change(ctx context.Context, title string, work func(*cluster.Cluster) error) error {
	if s.view.changing.Swap(true) {
		return &cluster.Refusal{Cause: cluster.Busy, Err: errors.New("another change is running")}
	}
	defer s.view.changing.Store(false)
	c, err := s.open(ctx)
	if err == nil {
		defer c.Close()
		if err = work(c); err == nil {
			s.view.keep(c.Inventory(ctx))
		}
	}
	outcome := "done"
	if err != nil {
		outcome = s.Mask.Text(err.Error())
	}
	s.Log(title + ": " + outcome)
	return err
}

// finishEarlierChange carries on with what a server that was killed had begun.
func (s *Server) finishEarlierChange(ctx context.Context) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		switch inventory, err := s.view.read(ctx); {
		case err != nil, inventory.Busy:
		case inventory.Unfinished:
			if s.change(ctx, "finishing an earlier request", func(c *cluster.Cluster) error { return c.Finish(ctx, s.Show) }) == nil {
				return
			}
		case inventory.Trouble == "":
			return
		}
		if clock.Sleep(ctx, pause) != nil {
			return
		}
	}
}
