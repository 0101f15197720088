# A distribution for tests. It installs nothing: it registers a Node with the
# API server of ~/admin.conf, and notes what it did in ~/log.
let ts = import "schemas/lib/taskserv.ncl" in
let dist = import "schemas/lib/distribution.ncl" in
{
  taskserv | ts.Taskserv = {
    name | ts.Name,
    namespace | default = "kube-system",
    version | dist.Version,
    machine | dist.Machine = {},
    flavour | String | default = "plain",
    backups | Bool | default = true,
  },
}
