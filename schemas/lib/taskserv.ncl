# Contracts for a taskserv's values: `let ts = import "schemas/lib/taskserv.ncl"`.
let require = fun message holds =>
  std.contract.from_validator (fun value => if holds value then 'Ok else 'Error { include message })
in
let matches = fun pattern value => std.is_string value && std.string.is_match pattern value in
let whole = fun low high value =>
  std.is_number value && value % 1 == 0 && value >= low && value <= high
in
{
  Name
    | doc "A Kubernetes name: at most 63 lower-case letters, digits and inner dashes."
    =
      require
        "expected at most 63 lower-case letters, digits and inner dashes"
        (fun value => matches "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" value && std.string.length value <= 63),

  Port
    | doc "A port number."
    = require "expected a port from 1 to 65535" (whole 1 65535),

  Quantity
    | doc "A Kubernetes quantity as a string, such as \"500m\" or \"10Gi\"."
    =
      require
        "expected a quantity as a string, such as \"500m\" or \"10Gi\""
        (matches "^[0-9]+([.][0-9]+)?([mkMGTPE]|[KMGTPE]i)?$"),

  Secret
    | doc "A string that planrun masks in plans, golden files, diffs, events and errors."
    = import "secret.ncl",

  Credential
    | doc m%"
      One key of the Secret `NAME-credentials`. A source, if one is given, beats a length.
      A path starts at the folder of the taskserv, or of the planrun.ncl that gives it.
    "%
    = {
      length
        | doc "Generate this many letters and digits, once."
        | require "expected a length from 8 to 1024" (whole 8 1024)
        | optional,
      from_env
        | doc "Take the value from this environment variable."
        | String
        | optional,
      from_file
        | doc "Take the value from this file."
        | String
        | optional,
      from_age
        | doc "Take the value from this age-encrypted file."
        | String
        | optional,
      from_sops
        | doc "Take the value of `key`, such as \"db.password\", from this SOPS file."
        | { file | String, key | String }
        | optional,
      from_command
        | doc "Take what this program prints, when run with these arguments and no shell."
        | Array String
        | require "expected a program and its arguments" (fun words => words != [])
        | optional,
    },

  Taskserv
    | doc "A taskserv's values. The record is open: add your own fields."
    = {
      name
        | doc "With the namespace, names the instance: its state, lock and Secrets."
        | Name,
      namespace
        | doc "Where the instance and its namespaced objects live."
        | Name,
      credentials
        | doc "The keys that 'create-credentials puts in the Secret `NAME-credentials`."
        | { _ | Credential }
        | optional,
      outputs
        | doc "Values that other services of a workspace may read. None may be a secret."
        | { _ | Dyn }
        | optional,
      ..
    },
}
