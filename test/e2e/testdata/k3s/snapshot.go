package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"os"
	"path/filepath"
)

// saveSnapshot saves the servers' secrets, which the real snapshot holds too, with etcd's checksum after them.
func saveSnapshot(args []string) {
	flags := flag.NewFlagSet("etcd-snapshot save", flag.ExitOnError)
	dir := flags.String("etcd-snapshot-dir", data+"/server/db/snapshots", "")
	flags.Bool("etcd-snapshot-compress", false, "")
	flags.Bool("etcd-s3", false, "")
	check(flags.Parse(args))
	content := must(os.ReadFile(data + "/server/db/bootstrap.json"))
	sum := sha256.Sum256(content)
	write(filepath.Join(*dir, "on-demand-"+readConfig().Name+"-1700000000"), append(content, sum[:]...))
}

// resetCluster makes this server etcd's only member, with a snapshot's secrets. The objects stay as they are.
func resetCluster(args []string) {
	flags := flag.NewFlagSet("server", flag.ExitOnError)
	path := flags.String("cluster-reset-restore-path", "", "")
	flags.Bool("cluster-reset", false, "")
	flags.Bool("etcd-s3", false, "")
	check(flags.Parse(args))
	c, snapshot := readConfig(), must(os.ReadFile(*path))
	content := snapshot[:len(snapshot)-sha256.Size]
	var s secrets
	check(json.Unmarshal(content, &s))
	switch {
	case c.Server != "":
		log.Fatal("it cannot reset the cluster while `server` is set")
	case os.Getenv("K3S_TOKEN") != s.Token:
		log.Fatal("the snapshot is encrypted with another token")
	}
	write(data+"/server/db/bootstrap.json", content)
	check(os.MkdirAll(data+"/server/db/etcd", 0o700))

	var list struct{ Members []json.RawMessage }
	check(json.NewDecoder(must(http.Post(backend+"/v3/cluster/member/list", "", nil)).Body).Decode(&list))
	for _, member := range list.Members {
		must(http.Post(backend+"/v3/cluster/member/remove", "", bytes.NewReader(member)))
	}
	call("POST", "/etcd/add/"+c.Name+"/"+c.IP, nil)
}
