package source

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// A manifestURL is a file of manifests on a web server. It has no version but its content.
type manifestURL struct {
	store  *Store
	source Source
}

func (manifestURL) resolve(context.Context) (Pin, error) { return Pin{}, nil }

func (m manifestURL) fetch(ctx context.Context, pin Pin) (Pin, error) {
	err := m.read(ctx, func(body io.Reader) (err error) {
		pin.Digest, err = m.store.cache.addDownload(ctx, documentForm, body)
		return err
	})
	return pin, err
}

func (m manifestURL) newest(ctx context.Context, pin Pin) (Versions, error) {
	var digest string
	err := m.read(ctx, func(body io.Reader) (err error) {
		digest, err = digestOf(body)
		return err
	})
	return Versions{Locked: pin.Digest, Allowed: digest, Latest: digest}, err
}

func (m manifestURL) read(ctx context.Context, use func(body io.Reader) error) error {
	address, err := url.Parse(m.source.URL)
	if err != nil {
		return withoutURL(err)
	}
	file := download{m.store.client(), *address, maxDownload, "for a file that needs a login, use { git, ref, path }"}
	return file.read(ctx, m.store.progress, func(body io.Reader) error {
		buffered := bufio.NewReader(body)
		start, err := buffered.Peek(64)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if strings.HasPrefix(http.DetectContentType(start), "text/html") {
			return errors.New("it is a web page: give the address of the raw file")
		}
		return use(buffered)
	})
}
