# Contracts for a plan: `let mp = import "schemas/lib/manifest_plan.ncl"`.
let require = fun message holds =>
  std.contract.from_validator (fun value => if holds value then 'Ok else 'Error { include message })
in
let Text =
  require
    "expected a string, or an earlier step's output"
    (fun value => std.is_string value || (std.is_record value && std.record.has_field "$output" value))
in
let Count = require "expected a whole number, 0 or more" (fun n => std.is_number n && n >= 0 && n % 1 == 0) in
let OnHost = {
  host | doc "A machine of the cluster, an alias from ssh_config, or [USER@]HOST[:PORT]." | Text,
  sudo | doc "Act as root, through sudo if need be. The default is true." | Bool | optional,
}
in
let OnNode = { node | doc "The Node's name." | Text } in

# Each built-in action: whether it takes a `file`, and the contract of its `params`.
let actions = {
  apply = { file = 'required, Params = {} },
  delete = { file = 'required, Params = {} },
  recreate = {
    file = 'required,
    Params = {
      expand_claims
        | doc "Grow a StatefulSet's claims to its new template's size, and keep its pods."
        | Bool
        | optional,
    },
  },
  rollout-restart = {
    file = 'required,
    Params = {
      if_changed
        | doc "Restart only if a ConfigMap or Secret that the pods use has changed."
        | Bool
        | optional,
    },
  },
  wait-ready = {
    file = 'optional,
    Params = {
      condition
        | doc "The condition that the file's objects must reach: \"Ready\", or \"Degraded=False\"."
        | String
        | optional,
      fail_after
        | doc "Seconds for which a fault such as a crash loop may last before the step fails."
        | require "expected a number of seconds above 0" (fun n => std.is_number n && n > 0)
        | optional,
      replace_stale_pods
        | doc "Delete a StatefulSet's broken pod of an old revision, which blocks its rollout."
        | Bool
        | optional,
    },
  },
  bootstrap-keypair = {
    file = 'none,
    Params = {
      type
        | doc "The kind of key. The default is 'wireguard."
        | std.enum.TagOrString
        | [| 'wireguard, 'ssh, 'tls |]
        | optional,
      hosts
        | doc "For 'tls: the names and addresses that the certificate covers."
        | Array String
        | optional,
    },
  },
  create-credentials = { file = 'none, Params = {} },
  protect-volume = {
    file = 'none,
    Params = { pvc | doc "The claim's name." | Text },
  },
  job = { file = 'required, Params = {} },
  exec = {
    file = 'required,
    Params = {
      command | doc "The program and its arguments. No shell reads them." | Array Text,
      container | doc "The default is the pod's first." | String | optional,
    },
  },
  scale = {
    file = 'required,
    Params = { replicas | doc "How many pods to run." | Count },
  },

  wait-ssh = {
    file = 'none,
    Params =
      OnHost
      & { booting | doc "Retry a refused login too: the host may not have its key yet." | Bool | optional },
  },
  upload = {
    file = 'optional,
    Params =
      OnHost
      & {
        path | doc "Where the file goes on the host." | Text,
        mode
          | doc "Its permissions. The default is \"0644\"."
          | require "expected an octal string, such as \"0600\"" (fun mode => std.is_string mode && std.string.is_match "^[0-7]{3,4}$" mode)
          | optional,
        content | doc "The text to upload, in place of a `file`." | Text | optional,
        source | doc "A local file to upload, in place of a `file`." | String | optional,
      },
  },
  script = {
    file = 'optional,
    Params =
      OnHost
      & {
        run | doc "The POSIX shell script, in place of a `file`." | String | optional,
        unless | doc "A script that, if it succeeds, makes the step skip." | String | optional,
        env | doc "Variables for both scripts. They travel on standard input." | { _ | Text } | optional,
        secret | doc "Mask the output `stdout`." | Bool | optional,
      },
  },
  fetch = {
    file = 'none,
    Params =
      OnHost
      & {
        path | doc "The file on the host." | Text,
        to | doc "A local path to save it at, with mode 0600." | String | optional,
        secret | doc "Mask the output `content`." | Bool | optional,
      },
  },
  systemd = {
    file = 'none,
    Params =
      OnHost
      & {
        unit | doc "The unit's name." | String,
        state | doc "The default is 'started." | std.enum.TagOrString | [| 'started, 'stopped, 'restarted |] | optional,
        enabled | doc "Whether it starts at boot. The default is to leave that." | Bool | optional,
        watch | doc "Files and folders whose change restarts it." | Array String | optional,
      },
  },

  wait-node = {
    file = 'none,
    Params =
      OnNode
      & {
        version | doc "The version that its kubelet must report." | String | optional,
        provider_id | doc "The provider ID that it must have." | String | optional,
      },
  },
  label-node = {
    file = 'none,
    Params =
      OnNode
      & {
        labels | { _ | String } | optional,
        annotations | { _ | String } | optional,
        taints | doc "Each as KEY[=VALUE]:EFFECT." | Array String | optional,
      },
  },
  cordon = { file = 'none, Params = OnNode & { undo | doc "Uncordon." | Bool | optional } },
  drain = { file = 'none, Params = OnNode },
}
in

# The rules that depend on which action a step names.
let ByAction =
  std.contract.custom (fun label step =>
    let name = std.to_string step.action in
    let has_file = std.record.has_field "file" step || std.record.has_field "source" step in
    if !(std.record.has_field name actions) then
      'Ok step
    else if actions."%{name}".file == 'required && !has_file then
      'Error { message = "'%{name} needs a `file`" }
    else if actions."%{name}".file == 'none && has_file then
      'Error { message = "'%{name} takes no `file`" }
    else if std.record.has_field "params" step && std.record.fields_with_opts actions."%{name}".Params == [] && step.params != {} then
      'Error { message = "'%{name} takes no `params`" }
    else if std.record.has_field "params" step then
      std.contract.check { params | actions."%{name}".Params, .. } label step
    else if std.record.fields actions."%{name}".Params != [] then
      'Error { message = "'%{name} needs `params.%{std.array.first (std.record.fields actions."%{name}".Params)}`" }
    else
      'Ok step
  )
in
{
  Step
    | doc "One action, with the steps that run before and after it."
    = {
      action
        | doc m%"
          A built-in action: 'apply, 'delete, 'recreate, 'rollout-restart, 'wait-ready,
          'bootstrap-keypair, 'create-credentials, 'protect-volume, 'job, 'exec or 'scale;
          on a host, 'wait-ssh, 'upload, 'script, 'fetch or 'systemd;
          on a Node, 'wait-node, 'label-node, 'cordon or 'drain.
          Or the name of an executable in the taskserv's `actions/` folder.
        "%
        | require "expected an action, such as 'apply" (fun value => std.is_string value || std.enum.is_enum_tag value),
      file
        | doc "A template's name: \"pvc\" renders `templates/pvc.yaml.j2`. If it renders blank, the step is skipped."
        | String
        | optional,
      source
        | doc "In place of `file`: the name of one of the plan's `sources`, a chart, a kustomization or manifests."
        | String
        | optional,
      skip_if_exists
        | doc "Leave each object that already exists untouched, and do not adopt it."
        | Bool
        | optional,
      delay
        | doc "Seconds to pause after the action, before its `post` steps."
        | require "expected a number of seconds, 0 or more" (fun n => std.is_number n && n >= 0)
        | optional,
      timeout
        | doc "Seconds that the action may take. The default is `--timeout`."
        | require "expected a number of seconds above 0" (fun n => std.is_number n && n > 0)
        | optional,
      params
        | doc "The action's own options."
        | { .. }
        | optional,
      id
        | doc "A name by which later steps read this one's outputs: see `output`."
        | String
        | optional,
      pre | doc "Steps to run before this one." | Steps | optional,
      post | doc "Steps to run after this one." | Steps | optional,
    },

  Steps
    | doc "Steps that run in order. The first failure stops the run."
    = Array (std.contract.Sequence [Step, ByAction]),

  ManifestPlan
    | doc "A taskserv's operations. Any name beyond the four is run by `planrun run NAME`."
    =
      std.contract.Sequence [
        {
          init | doc "Install the service." | optional,
          update | doc "Bring an installed service up to date." | optional,
          delete | doc "Remove the service." | optional,
          restart | doc "Restart the service." | optional,
          ..
        },
        { _ | Steps },
      ],

  output
    | doc m%"
      `output ID KEY` stands, in `params`, for an output of the earlier step with
      that `id`. planrun checks it offline and resolves it when the step runs.
    "%
    = fun step key => { "$output" = { include [step, key] } },
}
