let ws = import "schemas/lib/workspace.ncl" in

# Each environment keeps its services in one namespace. An environment may overrule a `default`.
let in_namespace = fun name =>
  { services = { gateway.namespace | default = name, db.namespace = name, api.namespace = name, mail.namespace = name } }
in
{
  name = "shop",

  inputs = {
    tag | String | doc "The tag of the API's image.",
    pr | Number | doc "The pull request that a preview is for." | optional,
  },

  services = {
    gateway.chart.path = "./charts/gateway",
    db.taskserv = "postgres",
    api = {
      taskserv = "api",
      requires = ["gateway"],
      values = {
        image = "docker.io/nginxinc/nginx-unprivileged:%{inputs.tag}",
        database = { host = ws.output "db" "host", secret = ws.output "db" "secret" },
      },
    },
    # It catches the mail that staging sends.
    mail = {
      taskserv = "webapp",
      enabled = false,
      values = { name = "mail", image = "docker.io/axllent/mailpit:v1.27", port = 8025, run_as_user = 1000 },
    },
  },

  environments = {
    staging = in_namespace "staging" & { context = "dev", services.mail.enabled = true },

    prod =
      in_namespace "prod"
      & {
        context = "prod",
        protected = true,
        values = { gateway.replicas = 2, api.replicas = 3 },
        secrets.api = "secrets/api.sops.yaml",
      },

    preview =
      let name = "pr-%{std.to_string inputs.pr}" in
      in_namespace name
      & {
        id = name,
        context = "dev",
        services.gateway = { external = true, namespace = "staging" },
        values.db.storage.size = "1Gi",
      },
  },
}
