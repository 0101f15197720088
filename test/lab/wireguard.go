//go:build linux

package lab

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
)

// A Peer is a client of a server that runs WireGuardImage.
type Peer struct {
	Address  string // its own, inside the tunnel
	Gateway  string // the server's, inside the tunnel
	Endpoint string // the host and port that the server tells clients to dial

	privateKey string
}

// AddPeer registers a new client with the server whose UI is at address, a host
// and port. The request is made from h, so on a Node it may be a Service's address.
func (h *Host) AddPeer(ctx context.Context, address, username, password string) (Peer, error) {
	private, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return Peer{}, err
	}
	encode := base64.StdEncoding.EncodeToString
	// A Service gets its route a moment after its pod is ready.
	script := fmt.Sprintf(`read -r login
		for _ in $(seq 30); do timeout 2 busybox wget -q -O /dev/null http://%[1]s/api/auth/methods && break; sleep 1; done
		busybox wget -q -O - --header "Authorization: Basic $login" --post-data '{"publicKey": "%[2]s"}' http://%[1]s/peers`,
		address, encode(private.PublicKey().Bytes()))
	reply, err := h.feed(ctx, script, encode([]byte(username+":"+password))+"\n")
	if err != nil {
		return Peer{}, err
	}
	peer := Peer{privateKey: encode(private.Bytes())}
	err = json.Unmarshal([]byte(reply), &peer)
	return peer, err
}

// PingThrough makes h the peer's end of a new tunnel, pings the server through
// it, and takes it down again. It gets no answer unless the server holds the
// private half of serverKey and knows the peer, and gives up after 30 seconds.
func (h *Host) PingThrough(ctx context.Context, peer Peer, serverKey string) error {
	script := fmt.Sprintf(`set -e
		wireguard-go peer0 </dev/null >/dev/null 2>&1
		trap 'ip link delete peer0; while [ -e /run/wireguard/peer0.sock ]; do sleep 0.1; done' EXIT
		wg set peer0 private-key /dev/stdin peer %[1]s endpoint %[2]s allowed-ips %[4]s
		ip address add %[3]s peer %[4]s dev peer0
		ip link set peer0 up
		for _ in $(seq 30); do busybox ping -c 1 -W 1 %[4]s >/dev/null && exit; done
		wg show peer0
		exit 1`, serverKey, peer.Endpoint, peer.Address, peer.Gateway)
	_, err := h.feed(ctx, script, peer.privateKey+"\n")
	return err
}
