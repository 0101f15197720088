package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/client-go/rest"
)

// A decoder reads JSON into the values that an [Object] holds. The dynamic client
// scans each reply four times, which was most of the time of a run with large CRDs.
type decoder struct {
	*jsontext.Decoder
	// keys lets all objects of a reply share the text of their keys.
	keys map[string]string
}

func newDecoder(content []byte) decoder {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(content), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return decoder{tokens, map[string]string{}}
}

// DecodeJSON reads a JSON value as Kubernetes does, with whole numbers as int64.
func DecodeJSON(content []byte) (any, error) { return newDecoder(content).value() }

func (d decoder) value() (any, error) {
	switch d.PeekKind() {
	case '{':
		fields := map[string]any{}
		return fields, d.members(func(key string) (err error) {
			fields[key], err = d.value()
			return err
		})
	case '[':
		items := []any{}
		err := d.elements(func() error {
			item, err := d.value()
			items = append(items, item)
			return err
		})
		return items, err
	}
	token, err := d.ReadToken()
	switch kind := token.Kind(); {
	case err != nil || kind == 'n':
		return nil, err
	case kind == '"':
		return token.String(), nil
	case kind != '0':
		return token.Bool(), nil
	}
	if whole, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
		return whole, nil
	}
	return strconv.ParseFloat(token.String(), 64)
}

// elements calls read for each element of the array or the object that comes next.
func (d decoder) elements(read func() error) error {
	opening, err := d.ReadToken()
	if kind := opening.Kind(); err != nil || kind != '[' && kind != '{' {
		return err
	}
	for kind := d.PeekKind(); kind != ']' && kind != '}'; kind = d.PeekKind() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = d.ReadToken()
	return err
}

func (d decoder) members(read func(key string) error) error {
	return d.elements(func() error {
		quoted, err := d.ReadValue()
		if err != nil {
			return err
		}
		key, known := d.keys[string(quoted)]
		if !known {
			unquoted, _ := jsontext.AppendUnquote(nil, quoted) // it was read as a name
			key = string(unquoted)
			d.keys[string(quoted)] = key
		}
		return read(key)
	})
}

// decodeObject reads the reply to a request for one object.
func decodeObject(result rest.Result) (*Object, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	value, err := DecodeJSON(body)
	content, isObject := value.(map[string]any)
	if err != nil || !isObject {
		return nil, fmt.Errorf("the server's reply is not a JSON object: %w", cmp.Or(err, errors.ErrUnsupported))
	}
	return &Object{Object: content}, nil
}

// decodeList visits the items of a list one by one, so that they need not all be held. It returns the rest of the list.
func decodeList(result rest.Result, resource Resource, visit func(*Object)) (*Object, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	d, list := newDecoder(body), &Object{Object: map[string]any{}}
	return list, d.members(func(key string) (err error) {
		if key != "items" {
			list.Object[key], err = d.value()
			return err
		}
		return d.elements(func() error {
			item, err := d.value()
			if content, isObject := item.(map[string]any); isObject && err == nil {
				// The items of a built-in kind leave their type to the list.
				content["apiVersion"], content["kind"] = resource.APIVersion(), resource.Kind
				visit(&Object{Object: content})
			}
			return err
		})
	})
}
