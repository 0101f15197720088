package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"time"
)

// issueKubeletCertificate gives it a year at each start, or an hour once if the test asks.
func issueKubeletCertificate() {
	leaf := &x509.Certificate{NotAfter: time.Now().AddDate(1, 0, 0)}
	if os.Remove("/run/short-lived") == nil {
		leaf.NotAfter = time.Now().Add(time.Hour)
	}
	public, key, _ := ed25519.GenerateKey(nil)
	signed := must(x509.CreateCertificate(rand.Reader, leaf, leaf, public, key))
	write(data+"/agent/client-kubelet.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
}
