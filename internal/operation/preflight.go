package operation

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/instance"
	"github.com/planrun/planrun/internal/text"
)

// findings are what a preflight expects the run to do.
type findings struct {
	steps     []engine.Preview
	leftovers []engine.Change
}

func (f findings) count(matches func(engine.Change) bool) (n int) {
	for _, preview := range append([]engine.Preview{{Changes: f.leftovers}}, f.steps...) {
		for _, change := range preview.Changes {
			if matches(change) {
				n++
			}
		}
	}
	return n
}

func (f findings) differences() int {
	return f.count(func(change engine.Change) bool { return change.Verb.Differs() })
}

func (f findings) differs() bool { return f.differences() > 0 }

// preflight has the server try every step without effect.
func (r *run) preflight(ctx context.Context) error {
	if err := r.bounded(ctx, r.open); err != nil {
		return err
	}
	s := r.session
	var err error
	r.findings = findings{}
	if r.findings.steps, err = r.runner().Preview(s.Attach(ctx), s.Plan); err != nil {
		return r.refusal(ctx, err)
	}
	if s.Outdated() {
		r.Fresh = true
		return r.preflight(ctx)
	}
	return r.refusal(ctx, r.bounded(ctx, func(ctx context.Context) (err error) {
		if r.minds(s) && (r.Prune || r.DryRun) {
			if r.findings.leftovers, err = s.Leftovers(ctx, r.Prune); err != nil {
				return err
			}
		}
		if s.Removes() || r.act != nil {
			return nil
		}
		return s.RefuseLosses(ctx)
	}))
}

func (r *run) refusal(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() != nil || r.retreating:
		return err
	case r.founded:
		return fmt.Errorf("%w\nthe preflight stopped the run; only the namespace was created", err)
	}
	return fmt.Errorf("%w\nthe preflight stopped the run; nothing was changed", err)
}

func (r *run) open(ctx context.Context) error {
	declaration, err := r.declare(ctx, r.site)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.operation = declaration.Plan.Operation
	r.mu.Unlock()

	options := r.Options.Options
	options.Compare = r.DryRun
	if r.session, err = instance.Open(ctx, r.site, declaration, options, r.Mask); err != nil {
		return err
	}
	if r.site.Homeless && r.needsInstalling() {
		return fmt.Errorf("%s is not installed: the namespace %s does not exist; run init first", r.site, r.namespace)
	}
	return nil
}

// needsInstalling reports whether the operation makes sense only in a namespace that exists.
func (r *run) needsInstalling() bool {
	s := r.session
	return s.Plan.Operation != "init" && !s.Removes() && len(s.Plan.Steps) > 0 && s.HomeStep() == nil
}

// minds reports whether the run looks for leftovers.
func (r *run) minds(s *instance.Session) bool { return s.Partial == nil && (s.Deploys() || r.Prune) }

// introduce says what the user should know before the first step.
func (r *run) introduce() {
	s := r.session
	if s.Resumes() {
		r.say(engine.EventNote, "resuming revision %d, which did not finish", s.Revision())
	}
	if s.Plan.Operation == "update" && !r.site.IsPresent() && !s.Adopt {
		r.say(engine.EventWarning, "%s is not installed, and update may lack steps that init has", s)
	}
	// Protecting or restarting what the run has yet to create is not worth a note.
	unchecked := func(c engine.Change) bool {
		return c.Verb == engine.Created && strings.HasPrefix(c.Note, instance.Unchecked)
	}
	if n := r.findings.count(unchecked); n > 0 {
		r.say(engine.EventNote, "the preflight left %s unchecked: earlier steps have to run first", text.Count(n, "change"))
	}
	r.warnOfDroppedValues()
}

func (r *run) warnOfDroppedValues() {
	s := r.session
	if !r.Prune && (!s.Deploys() || s.Removes()) || s.Restores != 0 || !s.Record.Installed {
		return
	}
	dropped := slices.DeleteFunc(slices.Clone(s.Record.UserValues), func(then string) bool {
		return then == "namespace" || then == "name" || slices.ContainsFunc(s.Given, func(now string) bool {
			return strings.HasPrefix(now+".", then+".") || strings.HasPrefix(then+".", now+".")
		})
	})
	if len(dropped) > 0 {
		r.say(engine.EventWarning, "the last run set %s, and this one does not: values are not remembered, so the default applies",
			strings.Join(dropped, ", "))
	}
}

func (r *run) reportLeftovers(leftovers []engine.Change) {
	why := "no template renders any more"
	if r.operation == instance.RollbackOperation {
		why = "this revision did not have"
	}
	for _, change := range leftovers {
		if change.Verb == engine.Kept {
			r.say(engine.EventWarning, "%s is a leftover that %s; %s", change.Object, why, change.Note)
		} else {
			change.Note = "pruned"
			r.change(nil, change)
		}
	}
}

// compare reports the preflight's findings instead of acting on them.
func (r *run) compare(ctx context.Context) error {
	if err := r.preflight(ctx); err != nil {
		return r.excuse(err)
	}
	r.warnOfDroppedValues()
	r.session.Weigh(r.findings.differs())
	for _, preview := range r.findings.steps {
		for _, change := range preview.Changes {
			if why := r.session.WhySkipped(preview.Step); why != "" && (change.Verb == engine.Ran || change.Verb == engine.Restarted) {
				change.Verb, change.Note = engine.Kept, why
			}
			r.change(preview.Step, change)
		}
	}
	r.reportLeftovers(r.findings.leftovers)
	switch {
	case r.findings.differs():
		r.outcome.Message = text.Count(r.findings.differences(), "difference")
	case r.converging:
		r.outcome.Message = "would run, though no object would change"
	default:
		r.outcome.Message = "no differences"
		return nil
	}
	return ErrDiffers
}
