let ts = import "schemas/lib/taskserv.ncl" in
{
  taskserv | ts.Taskserv = {
    name = "configmaps",
    namespace | ts.Name,
    count | Number | doc "How many ConfigMaps there are.",
    version | Number | doc "A value in the first of them.",
  },
}
