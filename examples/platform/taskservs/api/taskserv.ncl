let ts = import "schemas/lib/taskserv.ncl" in
{
  taskserv | ts.Taskserv = {
    name | default = "api",
    namespace | default = "api",
    image | String | doc "The API's image, with its tag.",
    replicas | std.number.Nat | default = 1,
    database | { host | String, secret | String } | doc "PostgreSQL's address, and the Secret that holds its password.",
    payment_key | ts.Secret | doc "The key for the payment service. The default takes no real money." | default = "test-mode-key",
  },
}
