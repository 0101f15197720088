let ts = import "schemas/lib/taskserv.ncl" in
{
  taskserv | ts.Taskserv = {
    name = "service",
    namespace | ts.Name,
    version | Number | doc "The image's tag.",
  },
}
