package wire

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// eventSerializer unwraps a watch's events, which name no kind.
type eventSerializer struct{ runtime.Serializer }

func (s eventSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if json.Unmarshal(data, into, tolerant) != nil {
		return s.Serializer.Decode(data, defaults, into)
	}
	return into, defaults, nil
}

type framer struct{ runtime.Framer }

func (framer) NewFrameReader(body io.ReadCloser) io.ReadCloser {
	source := &source{ReadCloser: body}
	return &frames{source: source, decoder: jsontext.NewDecoder(source, tolerant)}
}

// source remembers why a stream ended.
type source struct {
	io.ReadCloser
	err error
}

func (s *source) Read(buffer []byte) (n int, err error) {
	n, s.err = s.ReadCloser.Read(buffer)
	return n, s.err
}

// frames reads one JSON value at a time.
type frames struct {
	source  *source
	decoder *jsontext.Decoder
	// rest is what did not fit the last buffer.
	rest []byte
}

func (f *frames) Read(buffer []byte) (n int, err error) {
	if len(f.rest) == 0 {
		if f.rest, err = f.decoder.ReadValue(); err != nil {
			return 0, f.bare(err)
		}
	}
	n = copy(buffer, f.rest)
	if f.rest = f.rest[n:]; len(f.rest) > 0 {
		return n, io.ErrShortBuffer
	}
	return n, nil
}

// bare undoes the decoder's wrapping. client-go tells a watch that has merely ended from
// one that has failed by comparing errors with ==.
func (f *frames) bare(err error) error {
	for _, cause := range []error{io.ErrUnexpectedEOF, f.source.err} {
		if errors.Is(err, cause) {
			return cause
		}
	}
	return err
}

func (f *frames) Close() error { return f.source.Close() }
