package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/text"
)

// The limits on a POST.
const (
	maxBodyBytes = 64 << 10
	maxNodes     = 100
	maxKeyBytes  = 255
)

var (
	// A word reaches a provider's API or program, so it cannot look like an option or a path's end.
	wordPattern = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9._+:-]{0,127})?$`)
	sizePattern = regexp.MustCompile(`^(default|[1-9][0-9]{0,3})?$`)
)

type requestBody struct {
	ControlPlane []setBody `json:"controlPlane"`
	Worker       []setBody `json:"worker"`
}

type setBody struct {
	Connection string `json:"connection"`
	Count      int    `json:"count"`
	Spec       string `json:"spec"`
	RootDisk   struct {
		Type string `json:"type"`
		Size string `json:"size"`
	} `json:"rootDisk"`
}

// readRequest takes the body as JSON whatever its Content-Type, as `curl -d` sends another.
func readRequest(r *http.Request) (cluster.Request, error) {
	content, err := io.ReadAll(r.Body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return cluster.Request{}, statusf(http.StatusRequestEntityTooLarge, "the body is over %d KiB", maxBodyBytes>>10)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return cluster.Request{}, statusf(http.StatusRequestTimeout, "the request did not arrive within %s", readTimeout)
	}
	var request cluster.Request
	if err == nil {
		request, err = parseRequest(text.Clean(content))
	}
	if request.Key = r.Header.Get("Idempotency-Key"); len(request.Key) > maxKeyBytes {
		err = fmt.Errorf("the Idempotency-Key is over %d bytes", maxKeyBytes)
	}
	if err != nil {
		return request, statusf(http.StatusBadRequest, "%v", err)
	}
	return request, nil
}

func parseRequest(content []byte) (request cluster.Request, err error) {
	var body requestBody
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil || !json.Valid(content) {
		return request, fmt.Errorf(`%s; a body is like {"worker": [{"count": 1}]}`, describeJSONError(err))
	}
	if request.ControlPlane, err = parseSets("controlPlane", body.ControlPlane); err != nil {
		return request, err
	}
	if request.Workers, err = parseSets("worker", body.Worker); err != nil {
		return request, err
	}
	total := 0
	for _, set := range append(body.ControlPlane, body.Worker...) {
		total += set.Count
	}
	if total == 0 || total > maxNodes {
		return request, fmt.Errorf("the request is for %d nodes, and must be for 1 to %d", total, maxNodes)
	}
	return request, nil
}

// describeJSONError leaves out the names of Go's types.
func describeJSONError(err error) string {
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return strings.TrimSuffix("the body's "+wrong.Field, "'s ") + " cannot be this " + wrong.Value
	}
	switch {
	case err == nil:
		return "the body goes on after its end"
	case errors.Is(err, io.EOF):
		return "the body is empty"
	}
	return "the body: " + strings.TrimPrefix(err.Error(), "json: ")
}

func parseSets(field string, bodies []setBody) (sets []cluster.Set, err error) {
	for i, body := range bodies {
		if err := body.check(); err != nil {
			return nil, fmt.Errorf("%s[%d].%w", field, i, err)
		}
		size, _ := strconv.Atoi(body.RootDisk.Size) // the default is 0
		sets = append(sets, cluster.Set{Count: body.Count, Connection: body.Connection, Spec: body.Spec, DiskSize: size})
	}
	return sets, nil
}

func (s setBody) check() error {
	const word = "must be at most 128 letters, digits and ._+:-, and start with a letter or digit"
	switch {
	case s.Count < 1 || s.Count > maxNodes:
		return fmt.Errorf("count must be from 1 to %d", maxNodes)
	case !wordPattern.MatchString(s.Connection):
		return errors.New("connection " + word)
	case !wordPattern.MatchString(s.Spec):
		return errors.New("spec " + word)
	case s.RootDisk.Type != "" && s.RootDisk.Type != "default":
		return errors.New(`rootDisk.type must be "default": planrun does not choose a disk's type`)
	case !sizePattern.MatchString(s.RootDisk.Size):
		return errors.New(`rootDisk.size must be "default", or from "1" to "9999" GB`)
	}
	return nil
}
