package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/backup"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/ssh"
)

const (
	// backupDir is where the distribution's operations put a backup's files, and find them.
	backupDir = ssh.StateDir + "/backup"
	// replacedDir is where a distribution may keep the databases that restores replace.
	replacedDir = ssh.StateDir + "/replaced"
	// emptyBackupDir leaves its parent readable, as a claim on the host must be.
	emptyBackupDir = `(umask 022; mkdir -p ` + ssh.StateDir + `); rm -rf ` + backupDir + `; mkdir -m 700 ` + backupDir

	// transferTimeout bounds the copying of a backup to or from a host.
	transferTimeout = time.Hour
)

// backupSettings are the `backup` of a cluster's file.
type backupSettings struct {
	Recipients []string `json:"recipients"`
	Folder     string   `json:"folder"`
	Automatic  bool     `json:"automatic"`
}

// Saved describes a backup that has been written.
type Saved struct {
	File      string `json:"file"`
	Encrypted bool   `json:"encrypted"`
}

// Backup saves the cluster's database and keys at path, which may be a folder. The default
// is the declared folder.
func (c *Cluster) Backup(ctx context.Context, path string) (Saved, error) {
	if err := c.checkRestorable(); err != nil {
		return Saved{}, err
	}
	ctx, unlock, err := c.lock(ctx, "backup")
	if err != nil {
		return Saved{}, err
	}
	defer unlock()
	_, err = c.observeLocked(ctx, c.observe)
	switch err = cmp.Or(err, c.store.state.Restoration.unfinishedError()); {
	case err != nil:
		return Saved{}, err
	case !c.store.state.Initialized:
		return Saved{}, c.noClusterError()
	case c.server == "":
		return Saved{}, c.apiDownError()
	}
	c.backupPath = path
	if err := c.perform(ctx, topology.BackupStep(c.server, "")); err != nil {
		return Saved{}, cmp.Or(context.Cause(ctx), err)
	}
	return c.saved, nil
}

// checkRestorable says why the distribution's clusters cannot be backed up, if they cannot.
func (c *Cluster) checkRestorable() error {
	for _, name := range []string{"backup", "reset", "restore"} {
		if !slices.Contains(c.serverOperations, name) {
			return fmt.Errorf("the distribution %s cannot back up or restore this cluster: it has no `%s` operation", c.distribution.Name, name)
		}
	}
	return nil
}

// withBackup adds the backup that a plan needs, once in a run.
func (c *Cluster) withBackup(plan topology.Plan, observed topology.Observed) topology.Plan {
	extended := plan.WithBackup(observed)
	if !extended.Has(topology.Backup) || !c.declaration.Backup.Automatic || c.saved.File != "" {
		return plan
	}
	if err := c.checkRestorable(); err != nil {
		c.warn("no backup is taken first: %v", err)
		return plan
	}
	return extended
}

func (j job) backup(ctx context.Context) error {
	c := j.cluster
	j.onHost("make-folder", emptyBackupDir)
	if err := j.operations(ctx, c.machineParams(j.Machine), "backup"); err != nil {
		return err
	}
	j.addFunc("save-backup", func(ctx context.Context, _ *engine.Call) error {
		err := c.save(ctx, j.Machine, func(files io.Writer) error {
			_, err := j.host().Run(ctx, ssh.Command{Script: "cd " + backupDir + "; tar -chf - .", Stdout: files})
			return err
		})
		if err == nil && j.Why != "" {
			c.emit(engine.Event{Type: engine.EventNote, Name: c.Name, Message: "the backup is " + c.saved.File})
		}
		return err
	}).Timeout = transferTimeout
	err := j.run(ctx)
	j.removeBackupDir(ctx)
	if err != nil && j.Why != "" {
		return fmt.Errorf("%w\nto go on without a backup, set `backup.automatic = false` in %s", err, c.file)
	}
	return err
}

// removeBackupDir works after an interrupt too, since the folder holds every key.
func (j job) removeBackupDir(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	if _, err := j.host().Run(ctx, ssh.Command{Script: "rm -rf " + backupDir}); err != nil {
		j.cluster.warn("%s may keep a copy of the backup until the next one: %v", j.Machine, err)
	}
}

// save writes the file, and notes it in c.saved.
func (c *Cluster) save(ctx context.Context, server string, files func(io.Writer) error) error {
	conn, err := c.apiConnection(ctx, server)
	if err != nil {
		return err
	}
	recipients, err := backup.ParseRecipients(c.declaration.Backup.Recipients)
	if err != nil {
		return err
	}
	header := c.backupHeader(fingerprint(conn.caData))
	saved := Saved{File: c.backupFile(header.Created), Encrypted: len(recipients) > 0}
	if err := backup.Write(saved.File, header, recipients, files); err != nil {
		return err
	}
	c.saved = saved
	return nil
}

// backupFile returns the file that was asked for, or else a new name in a folder.
func (c *Cluster) backupFile(created time.Time) string {
	folder := c.backupPath
	switch info, err := os.Stat(folder); {
	case folder == "": // the default is beside the state's folder, which a destroy removes
		folder = cmp.Or(resolve(filepath.Dir(c.file), c.declaration.Backup.Folder), c.store.dir+".backups")
	case (err != nil || !info.IsDir()) && !strings.HasSuffix(folder, "/"):
		return c.backupPath
	}
	for ; ; created = created.Add(time.Second) {
		path := filepath.Join(folder, c.Name+created.Format("-20060102T150405Z")+".tar.gz")
		if len(c.declaration.Backup.Recipients) > 0 {
			path += ".age"
		}
		if _, err := os.Lstat(path); err != nil {
			return path
		}
	}
}

func (c *Cluster) backupHeader(authority string) backup.Header {
	s := &c.store.state
	header := backup.Header{
		Cluster: c.Name, Distribution: c.distribution.Name, Created: time.Now().UTC().Truncate(time.Second), Authority: authority, Serial: s.Serial,
	}
	// During an upgrade, the database is of the newest server's version.
	newest := version.MajorMinor(0, 0)
	for _, r := range s.where(func(r *record) bool { return r.HasNode }) {
		header.Machines = append(header.Machines, backup.Machine{Name: r.Name, Pool: r.Pool, Host: r.Host, Protected: r.Protected})
		if have, err := version.ParseSemantic(r.Version); err == nil && r.Pool == topology.ControlPlane && have.GreaterThan(newest) {
			newest, header.Version = have, r.Version
		}
	}
	return header
}

// fingerprint identifies a certificate authority by its key, which outlasts a renewal. It
// is empty if the text does not start with a certificate.
func fingerprint(certificates []byte) string {
	block, _ := pem.Decode(certificates)
	if block == nil {
		return ""
	}
	authority, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(authority.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:])
}
