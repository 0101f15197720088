# Contracts for `planrun.ncl`: `let ws = import "schemas/lib/workspace.ncl"`.
let Location = {
  path | doc "A folder, a file or a chart's archive: from this file's folder, or within `git`." | String | optional,
  git | doc "A git repository, with `ref` and `path`." | String | optional,
  ref | doc "A tag, a branch or a commit." | String | optional,
  repo | doc "An `oci://` registry, or a chart repository, with `name` and `version`." | String | optional,
  name | String | optional,
  version | doc "A version, or a range such as \"^4.15\"." | String | optional,
  url | doc "A file of manifests." | String | optional,
}
in
let NameOrLocation =
  std.contract.custom (fun label value => std.contract.check (if std.is_record value then Location else String) label value)
in
let Target = {
  kind | String | optional,
  name | String | optional,
  namespace | String | optional,
  labels | { _ | String } | optional,
}
in
{
  Service
    | doc "One instance of a taskserv, a chart, a kustomization or plain manifests."
    = {
      taskserv
        | doc "A name from `taskservs/` or the catalogue, a path from this file's folder, or a remote location."
        | NameOrLocation
        | optional,
      trusted
        | doc "Let a remote taskserv run programs and host actions, and take credentials from this machine. Its Nickel can import local files either way."
        | Bool
        | optional,
      enabled | doc "False leaves the service out." | Bool | optional,
      external | doc "Someone else deploys it: its outputs can be read, and nothing writes to it." | Bool | optional,
      chart | doc "A Helm chart." | Location | optional,
      kustomize | doc "A kustomization." | Location | optional,
      manifests | doc "Plain manifests." | Location | optional,
      name | doc "The instance's name, which is a chart's release name. The default is the service's." | String | optional,
      namespace | doc "The instance's namespace. The default is the service's name, or the taskserv's own." | String | optional,
      patches
        | doc "Changes to the objects: each has a strategic `merge`, or `json` operations."
        | Array { target | Target, merge | { .. } | optional, json | Array { .. } | optional }
        | optional,
      ignore
        | doc "Fields that are set at creation, and then belong to others."
        | Array { target | Target, path | String }
        | optional,
      outputs | doc "What other services may read of one that is no taskserv, beside `name` and `namespace`." | { .. } | optional,
      requires
        | doc "The services that must be up before this one."
        | Array String
        | optional,
      values
        | doc "The taskserv's values, or the chart's."
        | { .. }
        | optional,
    },

  Override
    | doc "What an environment changes of a service. A location's fields go over the service's own."
    = {
      enabled | Bool | optional,
      external | Bool | optional,
      name | String | optional,
      namespace | String | optional,
      requires | Array String | optional,
      taskserv | Location | optional,
      chart | Location | optional,
      kustomize | Location | optional,
      manifests | Location | optional,
    },

  Environment
    | doc "A place where the services run, chosen with `--env`."
    = {
      id
        | doc "What its instances record as their environment. The default is its name; give each preview its own."
        | std.string.NonEmpty
        | optional,
      protected
        | doc "Ask before deleting, and refuse its instances to a run that does not name it."
        | Bool
        | optional,
      services | doc "For each service, what is different here." | { _ | Override } | optional,
      context
        | doc "The kubeconfig context to use."
        | std.string.NonEmpty
        | optional,
      cluster
        | doc "In place of a context: the file of a cluster that `planrun cluster apply` made, from this file's folder."
        | String
        | optional,
      cluster_id
        | doc "The UID of the cluster's kube-system namespace. Any other cluster is refused."
        | std.string.NonEmpty
        | optional,
      values
        | doc "For each service, values that are merged over its own."
        | { _ | { .. } }
        | optional,
      secrets
        | doc "For each service, a SOPS file of values, from this file's folder. They go over all others, and are masked."
        | { _ | std.string.NonEmpty }
        | optional,
    },

  Workspace
    | doc "The services of a repository, and the environments that they run in."
    = {
      name | doc "What its instances record as their workspace. The default is \"default\"." | std.string.NonEmpty | optional,
      inputs | doc "What `--input` and `--inputs` set: fields with contracts, and perhaps defaults." | { .. } | optional,
      services | doc "The services, by name." | { _ | Service },
      environments | doc "The environments, by name." | { _ | Environment } | optional,
    },

  output
    | doc m%"
      `output SERVICE KEY` stands for `taskserv.outputs.KEY` of another service,
      which this one then requires. Alone it keeps the output's type; it can also
      be interpolated into a string.
    "%
    = fun service key =>
      let reference = "⟦output %{service} %{key}⟧" in
      # So that planrun can tell if it was encoded or compared, and never arrived.
      std.trace "planrun-note %{reference}" reference,
}
