let ts = import "schemas/lib/taskserv.ncl" in
{ taskserv | ts.Taskserv = { name = "shop", namespace = "shop", image = "registry.example/shop:1", credentials.password.length = 32 } }
