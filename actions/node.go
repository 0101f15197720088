package actions

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
)

// onNode is the params that every node action has.
type onNode struct {
	Node string `json:"node"`
}

func (p onNode) ref() kube.Ref { return kube.Nodes.Ref("", p.Node) }

// A nodeAction is an action on a Node, with params of type P. A Node belongs to
// no instance, so it needs only a cluster.
type nodeAction[P interface{ ref() kube.Ref }] struct {
	// check, if set, finds the faults that P's type cannot.
	check func(params P) error
	do    func(ctx context.Context, client *kube.Client, call *engine.Call, params P) (engine.Result, error)
	// preview, if set, says what the step would do to a Node that exists.
	preview func(ctx context.Context, client *kube.Client, call *engine.Call, params P, live *kube.Object) ([]engine.Change, error)
}

func (a nodeAction[P]) Check(step *engine.Step) error {
	params, err := decodeParams[P](step.Params)
	switch {
	case err != nil:
		return err
	case params.ref().Name == "":
		return errors.New("it needs params.node")
	case a.check != nil:
		err = a.check(params)
	}
	return errors.Join(err, checkFile(step, hasNoFile))
}

func (a nodeAction[P]) Preview(ctx context.Context, call *engine.Call) ([]engine.Change, error) {
	if a.preview == nil {
		return nil, nil
	}
	client, params, err := a.open(ctx, call)
	if err != nil {
		return nil, err
	}
	var live *kube.Object
	if !call.Step.ReadsOutput() {
		live, err = client.Get(ctx, params.ref())
	}
	if live == nil {
		return []engine.Change{engine.Unchecked(params.ref().String(), engine.Ran, "earlier steps have to run first")}, err
	}
	return a.preview(ctx, client, call, params, live)
}

func (a nodeAction[P]) Run(ctx context.Context, call *engine.Call) (engine.Result, error) {
	client, params, err := a.open(ctx, call)
	if err != nil {
		return engine.Result{}, err
	}
	return a.do(ctx, client, call, params)
}

func (nodeAction[P]) open(ctx context.Context, call *engine.Call) (client *kube.Client, params P, err error) {
	target, hasCluster := call.Target.(node.Target)
	if !hasCluster {
		return nil, params, errNoCluster
	}
	if params, err = decodeParams[P](call.Params); err == nil {
		client, err = target.Cluster(ctx)
	}
	return client, params, err
}

// previewEdit says what [node.Edit] would do.
func previewEdit(call *engine.Call, live *kube.Object, edit func(*kube.Object)) engine.Change {
	change := engine.Change{Object: kube.IDOf(live).String(), Verb: engine.Unchanged, UID: string(live.GetUID()), ResourceVersion: live.GetResourceVersion()}
	edited := live.DeepCopy()
	edit(edited)
	if !equality.Semantic.DeepEqual(live, edited) {
		change.Verb = engine.Updated
		if p, masks := call.Target.(*pass.Pass); masks {
			change.Diff = apply.Diff(p.State.Mask, live, edited)
		}
	}
	return change
}

// editedNode reports the outcome of [node.Edit].
func editedNode(call *engine.Call, ref kube.Ref, verb engine.Verb, err error) (engine.Result, error) {
	if err != nil {
		return engine.Result{}, err
	}
	if verb == engine.Absent {
		return engine.Result{}, errors.New(ref.String() + " does not exist")
	}
	return reported(call, engine.Change{Object: ref.String(), Verb: verb}), nil
}
