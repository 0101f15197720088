package program_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/cluster/provider/program"
	"github.com/planrun/planrun/internal/sandbox"
)

// startMoto runs moto, an imitation of AWS, on loopback. It returns its URL, and the
// Python beside it, which has boto3.
func startMoto(t *testing.T) (endpoint *url.URL, python string) {
	tools, _ := sandbox.ToolsDir() // without one, PATH remains
	moto, err := exec.LookPath(filepath.Join(tools, "moto_server"))
	if err != nil {
		if moto, err = exec.LookPath("moto_server"); err != nil {
			t.Fatal("this test needs moto: run `tools/install moto`")
		}
	}
	moto, err = filepath.EvalSymlinks(moto)
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	cmd := exec.CommandContext(ctx, moto, "--host", "127.0.0.1", "--port", "0")
	cmd.Env = isolated(t)
	log, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait() // it was killed
	})
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); said.WriteString(lines.Text() + "\n") {
		if address := regexp.MustCompile(`Running on http://(127\.0\.0\.1:\d+)`).FindStringSubmatch(lines.Text()); address != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return &url.URL{Scheme: "http", Host: address[1]}, filepath.Join(filepath.Dir(moto), "python3")
		}
	}
	t.Fatalf("moto did not start:\n%s", &said)
	return nil, ""
}

// isolated is a whole environment, in which boto3 has made-up keys, and asks no metadata service for others.
func isolated(t *testing.T) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "BOTO_CONFIG=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing", "AWS_DEFAULT_REGION=eu-west-1", "AWS_MAX_ATTEMPTS=1",
	}
}

// prepareAccount prints a machine template, having made what a user would have.
const prepareAccount = `
import boto3, json
ec2 = boto3.client("ec2")
vpc = ec2.create_vpc(CidrBlock="192.0.2.0/24")["Vpc"]["VpcId"]
print(json.dumps({"spec": "t3.large", "image": ec2.describe_images(Owners=["amazon"])["Images"][0]["ImageId"], "disk_size": 40, "params": {
    "subnet": ec2.create_subnet(VpcId=vpc, CidrBlock="192.0.2.0/25")["Subnet"]["SubnetId"],
    "security_groups": [ec2.create_security_group(VpcId=vpc, GroupName="shop", Description="shop")["GroupId"]],
    "key_name": ec2.create_key_pair(KeyName="ops")["KeyName"]}}))`

const describeAccount = `
import boto3
ec2 = boto3.client("ec2")
for i in ec2.get_paginator("describe_instances").paginate().search("Reservations[].Instances[]"):
    disks = [v["Size"] for v in ec2.describe_volumes(Filters=[{"Name": "attachment.instance-id", "Values": [i["InstanceId"]]}])["Volumes"]]
    print(i["State"]["Name"], i["InstanceType"], i["KeyName"], disks)`

// moto's machines have made-up public addresses, which belong to strangers. The provider
// here has no SSH pool, so nothing can dial them.
func TestTheEC2ExampleKeepsThePromiseOnMoto(t *testing.T) {
	t.Parallel()
	moto, python := startMoto(t)
	var loseReplies atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(moto)
	proxy.ModifyResponse = func(reply *http.Response) error {
		body, err := io.ReadAll(reply.Body)
		if loseReplies.Load() && regexp.MustCompile(`<(Run|Terminate)InstancesResponse`).Match(body) {
			reply.StatusCode = http.StatusGatewayTimeout
			loseReplies.Store(false)
		}
		reply.Body = io.NopCloser(strings.NewReader(string(body)))
		return err
	}
	front := httptest.NewServer(proxy)
	defer front.Close()
	command := append(append([]string{"env", "-i", "AWS_ENDPOINT_URL=" + front.URL}, isolated(t)...), python)
	run := func(script string) string {
		out, err := exec.CommandContext(t.Context(), command[0], append(command[1:], "-c", script)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return strings.TrimSpace(string(out))
	}
	request := web
	must(t, json.Unmarshal([]byte(run(prepareAccount)), &request.Shape))
	config := program.Config{Command: append(command[:len(command):len(command)], "provider.py"), Params: map[string]any{"region": "eu-west-1"}}
	cloud := newCloud(t, "../../../../examples/ec2", "shop", config)

	wantError(t, cloud.Driver.Create(t.Context(), provider.Request{Shape: provider.Shape{Spec: "s", Image: "i"}}), "machine.params needs subnet, security_groups, key_name")
	loseReplies.Store(true)
	instance, err := cloud.Create(t.Context(), request)
	must(t, err)
	if loseReplies.Swap(true) || !strings.HasPrefix(instance.Address, "192.0.2.") || instance.PublicAddress == instance.Address || instance.Template != "t1" {
		t.Errorf("no reply was lost, or the machine is wrong: %+v", instance)
	}
	if got := run(describeAccount); got != "running t3.large ops [40]" {
		t.Errorf("EC2 has %q", got)
	}
	must(t, cloud.Release(t.Context(), request.Machine, instance))
	if got := run(describeAccount); got != "terminated t3.large ops []" || loseReplies.Load() {
		t.Errorf("no reply was lost, or EC2 has %q", got)
	}
}
