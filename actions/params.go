package actions

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// decodeParams refuses a key that P lacks. A reference that is not resolved yet
// reads as its placeholder.
func decodeParams[P any](raw map[string]any) (params P, err error) {
	encoded, err := json.Marshal(raw)
	if err != nil {
		return params, fmt.Errorf("params: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&params)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return params, fmt.Errorf("params.%s must be of type %s", mismatch.Field, mismatch.Type)
	}
	if err != nil {
		return params, fmt.Errorf("params: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return params, nil
}

// countGiven counts the alternatives that are given.
func countGiven(given ...bool) (count int) {
	for _, is := range given {
		if is {
			count++
		}
	}
	return count
}

// inDir resolves the path of a file on this machine.
func inDir(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
