let mp = import "schemas/lib/manifest_plan.ncl" in
{
  taskserv,

  manifest_plan | mp.ManifestPlan =
    let machine = taskserv.machine in
    let toy = fun operation =>
      [
        {
          action = 'script,
          file = "toy.sh",
          params.host = if operation == "leave" then machine.peer else machine.name,
          params.env = {
            OPERATION = operation,
            NODE = machine.name,
            BY = if operation == "leave" && machine.address_taken then " by name" else "",
            ID = machine.provider_id,
            SERVER = std.to_string machine.control_plane,
            VERSION = taskserv.version,
            FLAVOUR = taskserv.flavour,
          },
        }
      ]
    in
    let database = fun operation =>
      [
        {
          action = 'script,
          file = "database.sh",
          params = { host = machine.name, env = { OPERATION = operation, NODE = machine.name, CLUSTER = taskserv.name } },
        }
      ]
    in
    let backups = {
      backup = database "backup",
      unpack = database "unpack",
      reset = database "reset",
      restore = database "restore" @ toy "restore",
      authority = [{ action = 'script, id = "authority", params = { host = machine.name, run = "[ ! -e authority ] || cat authority" } }],
    }
    in
    let require = fun test complaint =>
      { action = 'script, params = { host = machine.name, run = "%{test} || { echo %{complaint} >&2; exit 1; }" } }
    in
    (if taskserv.backups then backups else {})
    & {
      check = [
        require "[ ! -e installed ]" "it is in use",
        require "[ ! -e refuse-%{machine.address} ]" "its address will not do",
      ],
      init = toy (if machine.peer == machine.name then "found" else "join"),
      update = toy "update",
      start = toy "start",
      restart = toy "restart",
      renew = toy "renew",
      certificates = [{ action = 'script, id = "certificates", params = { host = machine.name, run = "[ ! -e certificates ] || cat certificates" } }],
      network-check = [{ action = 'script, id = "network-check", params = { host = machine.name, run = m%"echo '{"image": "registry.invalid/pause"}'"% } }],
      leave = toy "leave",
      delete = toy "delete",
      kubeconfig = [{ action = 'fetch, id = "kubeconfig", params = { host = machine.name, path = "installed", secret = true } }],
    },
}
