package proxy

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A Request is the record of one API request.
type Request struct {
	Method string
	Path   string
	Query  url.Values

	Watch  bool
	DryRun bool
	// Write is true of a request that can change what the server stores. Dry
	// runs, access reviews and upgraded connections, such as exec, cannot.
	Write bool
	// WriteNumber counts writes from 1, and is 0 for other requests.
	WriteNumber int
}

func (r Request) String() string {
	switch {
	case r.Watch:
		return "WATCH " + r.Path
	case r.DryRun:
		return r.Method + " " + r.Path + " (dry run)"
	}
	return r.Method + " " + r.Path
}

// classify needs the body because a DELETE carries its options there.
func classify(req *http.Request, body []byte) Request {
	r := Request{Method: req.Method, Path: req.URL.Path, Query: req.URL.Query()}
	switch req.Method {
	case http.MethodGet:
		r.Watch, _ = strconv.ParseBool(r.Query.Get("watch")) // false if absent
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		r.DryRun = r.Query.Has("dryRun") || req.Method == http.MethodDelete && asksForDryRun(body)
		review := strings.HasPrefix(r.Path, "/apis/authorization.k8s.io/") || strings.HasPrefix(r.Path, "/apis/authentication.k8s.io/")
		r.Write = !r.DryRun && !review && !isUpgrade(req)
	}
	return r
}

func isUpgrade(req *http.Request) bool { return req.Header.Get("Upgrade") != "" }

// asksForDryRun reads DeleteOptions in JSON, or in protobuf, as kubectl and
// typed clients may send them.
func asksForDryRun(body []byte) bool {
	var options metav1.DeleteOptions
	var envelope runtime.Unknown
	if message, ok := bytes.CutPrefix(body, []byte("k8s\x00")); ok {
		return envelope.Unmarshal(message) == nil && options.Unmarshal(envelope.Raw) == nil && len(options.DryRun) > 0
	}
	return json.Unmarshal(body, &options) == nil && len(options.DryRun) > 0
}
