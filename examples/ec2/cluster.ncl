# A cluster on EC2. Put in your own region, image, subnet, security group and key pair.
let ec2 = fun type =>
  {
    spec = type,
    image = "ami-0123456789abcdef0", # Debian 12
    disk_size = 40,
    params = {
      subnet = "subnet-0123456789abcdef0",
      # It must let in all traffic from its own members, and TCP 22 and 6443 from you.
      security_groups = ["sg-0123456789abcdef0"],
      key_name = "ops",
    },
  }
in
{
  name = "shop",
  version = "v1.34.3",
  pools.web.replicas = 2,
  ssh = { user = "admin", identity_file = "~/.ssh/ops.pem" },

  class = {
    distribution = "kubeadm",
    infrastructure = { provider = 'program, command = ["./provider.py"], params.region = "eu-west-1" },
    control_plane.machine = ec2 "t3.medium",
    workers.default.machine = ec2 "t3.large",
  },
}
