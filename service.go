package planrun

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/state"
	"github.com/planrun/planrun/internal/taskserv"
)

// LoadOptions say where to look for a taskserv, and which values to give it.
type LoadOptions struct {
	// Dir is where the search for taskservs/ and planrun.ncl starts. The default is the working directory.
	Dir string
	// Env names an environment of planrun.ncl.
	Env string
	// InputsFiles and Inputs set the inputs of planrun.ncl, and later ones win. An
	// input is given as text, and read as what its contract accepts.
	Inputs      map[string]string
	InputsFiles []string

	// The values are taken in this order, and later ones win. ValuesFiles are
	// Nickel, YAML, JSON or TOML. Values may hold whatever JSON can encode.
	ValuesFiles []string
	Values      map[string]any
	Set         []Assignment
	Namespace   string

	// Nickel is the path of the nickel program, instead of $PLANRUN_NICKEL or a search.
	Nickel string
	// Actions are actions of your own, which plans may name beside the built-in ones.
	Actions engine.Actions
	// Progress, if set, is told of each remote source that has to be fetched.
	Progress func(message string)
	// NoDecrypt loads without keys. The values of a SOPS file become masked placeholders of the
	// same shape and type, and no credential is decrypted or taken from a command. What is loaded
	// so can be previewed, and is refused by any run that would write.
	NoDecrypt bool
	// KeysOptional is like NoDecrypt, but decrypts the files that it can. It suits [WorkspaceStatus] and [Identify].
	KeysOptional bool
}

// An Assignment sets one value from its Text, KEY=VALUE, as --set does, or with IsString as --set-string does.
type Assignment = load.Assignment

// An Instance is one installation of a taskserv.
type Instance struct{ Namespace, Name string }

func (i Instance) String() string { return bundle.Instance(i).String() }

// A Service is a taskserv with its values, and all of its operations rendered. It is safe for concurrent use.
type Service struct {
	taskserv *taskserv.Taskserv
	bundle   *bundle.Bundle
	loader   *load.Loader
	// dir is the folder whose git commit the history records.
	dir string
	// clusterID is what the service's environment pins, if anything.
	clusterID string
	// owner is nil unless it is a workspace's. external is why it may not be written to.
	owner    *state.Owner
	external error
}

// Instance names the installation that the service's operations act on.
func (s *Service) Instance() Instance { return Instance(s.bundle.Instance) }

// Load evaluates and renders a taskserv. It is named as on the command line: by
// its name, its path, or as @SERVICE of planrun.ncl. An operation that does not
// render is an error only for a run of that operation.
func Load(ctx context.Context, taskserv string, options LoadOptions) (*Service, error) {
	return loadService(ctx, options.loader(), taskserv)
}

// Identify returns the instance that a taskserv would install, and needs none of its
// required values. With a Namespace, taskserv may be just the instance's name.
func Identify(ctx context.Context, taskserv string, options LoadOptions) (Instance, error) {
	return identify(ctx, options.loader(), taskserv)
}

func (o LoadOptions) loader() *load.Loader { return load.New(load.Options(o), &secret.Mask{}) }

func loadService(ctx context.Context, loader *load.Loader, arg string) (*Service, error) {
	loaded, err := loader.Taskserv(ctx, arg)
	if err != nil {
		return nil, inputError(loader.Mask, err)
	}
	service := &Service{taskserv: loaded, bundle: loaded.Bundle(ctx, loader.ActionsFor), loader: loader, dir: cmp.Or(loaded.Folder.Dir, loader.Dir)}
	if name, isService := load.ServiceNamedBy(arg); isService {
		space, _ := loader.Workspace(ctx) // it has been read
		if err := space.RequireTarget(); err != nil {
			return nil, inputError(loader.Mask, err)
		}
		service.dir = filepath.Dir(space.Path)
		service.clusterID, service.owner, service.external = space.Environment.ClusterID, space.Owner(name), space.Service(name).RequireOwn()
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return service, nil
}

func identify(ctx context.Context, loader *load.Loader, arg string) (Instance, error) {
	instance, err := loader.Identify(ctx, arg)
	return Instance(instance), inputError(loader.Mask, err)
}
