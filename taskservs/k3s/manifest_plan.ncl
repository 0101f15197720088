let mp = import "schemas/lib/manifest_plan.ncl" in
{
  taskserv,

  manifest_plan | mp.ManifestPlan =
    let machine = taskserv.machine in
    let here = machine.name in
    let has = fun value => std.record.has_field value taskserv in
    let when = fun condition steps => if condition then steps else [] in
    let script = fun host name env => { action = 'script, file = "%{name}.sh", params = { include [host, env] } } in
    let upload = fun path mode => { action = 'upload, params = { host = here, include [path, mode] } } in
    let unit = if machine.control_plane then "k3s" else "k3s-agent" in
    let service = fun options => { action = 'systemd, timeout = taskserv.start_timeout, params = { host = here, include unit } & options } in

    let etc = "/etc/rancher/k3s" in
    let data = "/var/lib/rancher/k3s" in
    let others = std.array.filter ((!=) machine.address) machine.servers in
    let url =
      let address = if std.record.has_field "endpoint" machine then machine.endpoint else std.array.first others in
      if std.string.contains ":" address then "https://[%{address}]:6443" else "https://%{address}:6443"
    in

    let flags = if machine.control_plane then taskserv.server_config else taskserv.agent_config in
    let server_flag = fun flag otherwise => std.record.get_or flag otherwise taskserv.server_config in
    let interface = "%{etc}/config.yaml.d/15-interface.yaml" in

    # The values travel as a file, since tokens are among them.
    let compare = fun host env =>
      let path = "%{etc}/planrun-wanted.yaml" in
      when
        machine.control_plane
        [
          { action = 'upload, file = "config.conf", params = { include [host, path], mode = "0600" } },
          script host "fixed" ({ WANTED = path } & env),
        ]
    in
    let fixed = fun host => compare host {} in

    let programs =
      [script here "one-role" { UNIT = unit }]
      @ when
        (has "air_gap")
        (
          let files = taskserv.air_gap in
          [
            upload "/usr/local/bin/k3s" "0755" & { params.source = files.binary },
            upload "%{data}/agent/images/%{std.array.last (std.string.split "/" files.images)}" "0644"
            & { params.source = files.images, timeout = 900 },
            upload "%{data}/install.sh" "0755" & { params.source = files.install_script },
          ]
        )
      @ [
        script
          here
          "install"
          {
            UNIT = unit,
            ROLE = if machine.control_plane then "server" else "agent",
            VERSION = taskserv.version,
            INSTALL_URL = if has "air_gap" then "" else taskserv.install_url,
          }
        & { timeout = 900 },
      ]
    in
    let install =
      programs
      @ [
        upload "%{etc}/config.yaml" "0600" & { file = "config.conf" },
        upload "%{etc}/config.yaml.d/10-machine.yaml" "0600" & { file = "machine.conf" },
        script
          here
          "interface"
          {
            FILE = interface,
            ADDRESS = if std.record.has_field "flannel-iface" flags || std.record.has_field "vpn-auth" flags then "" else machine.address,
          },
      ]
    in

    # Once etcd has data, k3s ignores how it was told to found or join. So that
    # file is not watched.
    let membership = "%{etc}/config.yaml.d/20-membership.yaml" in
    let found = [upload membership "0600" & { params.content = "cluster-init: true\n" }] in
    let server_token = [
      { action = 'fetch, id = "token", params = { host = machine.peer, path = "%{data}/server/token", secret = true } },
      upload "%{etc}/token" "0600" & { params.content = mp.output "token" "content" },
    ]
    in
    let agent_token = [
      script machine.peer "agent-token" {} & { id = "token", params.secret = true },
      upload "%{etc}/token" "0600" & { params.content = mp.output "token" "stdout" },
    ]
    in
    let join =
      [script here "reach" { URL = url }]
      @ (if machine.control_plane then server_token else agent_token)
      @ [upload membership "0600" & { params.content = "server: %{url}\ntoken-file: %{etc}/token\n" }]
    in

    # k3s applies what is in this folder, but deletes nothing when a file goes.
    let addon = fun file on =>
      let path = "%{data}/server/manifests/planrun-%{file}.yaml" in
      [upload path "0600" & { include file }]
      @ when (!on) [script here "remove-addon" { MANIFEST = path }]
    in
    let health = script here "health" {} & { timeout = taskserv.start_timeout } in
    let vxlan_filter =
      let files = ["%{etc}/planrun-vxlan.sh", "/etc/systemd/system/planrun-vxlan.service"] in
      let state = if taskserv.vxlan_filter then { watch = files } else { state = 'stopped } in
      [
        upload (std.array.first files) "0644" & { file = "vxlan.sh" },
        upload (std.array.last files) "0644" & { file = "vxlan.service" },
        { action = 'systemd, params = { host = here, unit = "planrun-vxlan", enabled = taskserv.vxlan_filter } & state },
      ]
    in
    let watched =
      ["/usr/local/bin/k3s", "%{etc}/config.yaml", "%{etc}/config.yaml.d/10-machine.yaml", interface]
      @ when (!machine.control_plane) ["%{etc}/token"]
    in
    let run =
      vxlan_filter
      @ [service { enabled = true, watch = watched }]
      @ when
        machine.control_plane
        (
          [health]
          @ addon "tls" (has "tls")
          @ addon "dashboard" (has "dashboard")
          @ addon "argocd" taskserv.argocd.enabled
        )
    in

    # k3s takes snapshots only of its own etcd.
    let own_etcd = !(std.record.has_field "datastore-endpoint" taskserv.server_config) in
    let has_database = when (machine.control_plane && own_etcd) [script here "has-database" { DATABASE = "%{data}/server/db/etcd" }] in
    let backups =
      if !own_etcd then
        {}
      else
        {
          backup = when machine.control_plane [script here "backup" {} & { timeout = 900 }],

          authority = [script here "authority" {} & { id = "authority" }],

          # The configuration waits for the reset, since the old server may yet restart with it.
          unpack = when machine.control_plane (compare here { CURRENT = "/var/lib/planrun/backup/config.yaml" } @ programs),

          reset = [script here "reset" { UNIT = unit, MEMBERSHIP = membership }],

          restore = when machine.control_plane (install @ found @ [script here "restore" {} & { timeout = 900 }] @ run),
        }
    in
    backups
    & {
      check = [script here "check" {}],

      init = (if machine.peer == here then install @ found else fixed machine.peer @ install @ join) @ run,

      update = has_database @ fixed here @ install @ when (!machine.control_plane) agent_token @ repoint @ run,

      start = has_database @ [service {}],

      restart = has_database @ [service { state = 'restarted }],

      certificates = [script here "certificates" {} & { id = "certificates" }],

      # When it starts, k3s renews those that have less than 90 days left, or none.
      renew = restart @ when machine.control_plane [health],

      repoint = when (others != []) [script here "repoint" { FILE = membership, URL = url }],

      kubeconfig = [{ action = 'fetch, id = "kubeconfig", params = { host = here, path = "%{etc}/k3s.yaml", secret = true } }],

      network-check =
        let disabled = server_flag "disable" [] in
        let ports = { vxlan = "UDP 8472", wireguard-native = "UDP 51820 (51821 for IPv6)" } in
        [
          script
            here
            "network-check"
            {
              DNS = std.to_string (!(std.string.is_match "\\bcoredns\\b" (std.serialize 'Json disabled))),
              PORTS = std.record.get_or (std.to_string (server_flag "flannel-backend" "vxlan")) "" ports,
            }
          & { id = "network-check" }
        ],

      leave = [
        script
          machine.peer
          "leave"
          { NODE = here, SERVER = machine.address, ADDRESS = if machine.address_taken then "" else machine.address }
      ],

      delete = [script here "uninstall" { UNIT = unit }],
    },
}
