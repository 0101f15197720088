#!/usr/bin/env python3
"""A planrun provider for Amazon EC2. See docs/providers.md.

It needs boto3, and finds credentials as the aws command does. It may call
ec2:DescribeInstances, DescribeImages, RunInstances, CreateTags and TerminateInstances.
"""

import json
import sys

import boto3
from botocore.exceptions import BotoCoreError, ClientError

PROTOCOL = 1

# A terminated instance stays in EC2's lists for a while. It has no status here, so it is left out.
STATUSES = {
    "pending": "creating",
    "running": "running",
    "stopping": "stopped",
    "stopped": "stopped",
    "shutting-down": "deleting",
}


def list_machines(ec2, request):
    pages = ec2.get_paginator("describe_instances").paginate(
        Filters=[
            {"Name": "tag:planrun-cluster", "Values": [request["cluster"]]},
            {"Name": "instance-state-name", "Values": list(STATUSES)},
        ]
    )
    machines = [describe(instance) for instance in pages.search("Reservations[].Instances[]")]
    json.dump({"protocol": PROTOCOL, "machines": machines}, sys.stdout)


def describe(instance):
    tags = {tag["Key"]: tag["Value"] for tag in instance["Tags"]}
    return {
        "id": instance["InstanceId"],
        "cluster": tags["planrun-cluster"],
        "name": tags.get("planrun-machine"),
        "template": tags.get("planrun-template"),
        "created": instance["LaunchTime"].isoformat(),
        "status": STATUSES[instance["State"]["Name"]],
        "message": instance.get("StateReason", {}).get("Message"),
        "address": instance.get("PrivateIpAddress"),
        "public_address": instance.get("PublicIpAddress"),
    }


def create_machine(ec2, request):
    machine = request["machine"]
    params = machine["params"]
    require(machine, "machine", ["spec", "image"])
    require(params, "machine.params", ["subnet", "security_groups", "key_name"])
    refuse_others(params, "machine.params", ["subnet", "security_groups", "key_name", "public_address"])
    images = ec2.describe_images(ImageIds=[machine["image"]])["Images"]
    if not images:
        sys.exit(f"this region has no image {machine['image']}")
    disk = {"VolumeType": "gp3", "Encrypted": True, "DeleteOnTermination": True}
    if "disk_size" in machine:
        disk["VolumeSize"] = machine["disk_size"]
    tags = {
        "Name": machine["name"],
        "planrun-cluster": request["cluster"],
        "planrun-machine": machine["name"],
        "planrun-template": machine["template"],
    }
    ec2.run_instances(
        MinCount=1,
        MaxCount=1,
        InstanceType=machine["spec"],
        ImageId=machine["image"],
        KeyName=params["key_name"],
        BlockDeviceMappings=[{"DeviceName": images[0]["RootDeviceName"], "Ebs": disk}],
        NetworkInterfaces=[
            {
                "DeviceIndex": 0,
                "SubnetId": params["subnet"],
                "Groups": params["security_groups"],
                "AssociatePublicIpAddress": params.get("public_address", True),
            }
        ],
        MetadataOptions={"HttpTokens": "required"},
        # The tags come with the instance. Were they set by a second call, a crash between
        # the two would leave an instance that no list shows.
        TagSpecifications=[{"ResourceType": "instance", "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}],
    )


def delete_machine(ec2, request):
    ec2.terminate_instances(InstanceIds=[request["id"]])


def require(fields, where, names):
    if missing := [name for name in names if name not in fields]:
        sys.exit(f"{where} needs {', '.join(missing)}")


def refuse_others(fields, where, names):
    if unknown := [name for name in fields if name not in names]:
        sys.exit(f"{where} has {', '.join(unknown)}, and takes only {', '.join(names)}")


def main():
    request = json.load(sys.stdin)
    if request["protocol"] != PROTOCOL:
        sys.exit(f"this provider speaks protocol {PROTOCOL}, not {request['protocol']}")
    params = request["params"]
    require(params, "infrastructure.params", ["region"])
    refuse_others(params, "infrastructure.params", ["region", "profile"])
    operation = {"list": list_machines, "create": create_machine, "delete": delete_machine}[request["operation"]]
    try:
        session = boto3.Session(region_name=params["region"], profile_name=params.get("profile"))
        operation(session.client("ec2"), request)
    except (BotoCoreError, ClientError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
