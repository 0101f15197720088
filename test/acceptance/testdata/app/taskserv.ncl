let ts = import "schemas/lib/taskserv.ncl" in
{
  taskserv | ts.Taskserv = {
    name | default = "app",
    namespace | default = "app",
    setting | doc "Goes into the ConfigMap." | default = "one",
    extra | doc "The name of a second ConfigMap, if there is to be one." | default = "",
    token | ts.Secret | default = "the-default-token",
    image | default = "registry.example/app:1",
    simulate | doc "How the sandbox's node treats the pods." | default = "",
    replicas | default = 1,
    selector | default = "app",
    port | default = 80,
    claim | default = "data",
    class | default = "sandbox",
    size | default = "1Gi",
    credentials | { _ | ts.Credential } | default = { password = { length = 32 } },
  },
}
