package wire

import (
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

var errNotOneObject = errors.New("it holds another value, or more than one")

// Object decodes the content of an unstructured object, in which whole numbers are int64.
func Object(data []byte) (map[string]any, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), tolerant)
	value, err := readValue(decoder)
	if err != nil {
		return nil, err
	}
	object, isObject := value.(map[string]any)
	if _, err := decoder.ReadToken(); !isObject || !errors.Is(err, io.EOF) {
		return nil, errNotOneObject
	}
	return object, nil
}

func readValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return readMembers(decoder)
	case '[':
		return readItems(decoder)
	case '"':
		return token.String(), nil
	case '0':
		if whole, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return whole, nil
		}
		return strconv.ParseFloat(token.String(), 64)
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func readMembers(decoder *jsontext.Decoder) (map[string]any, error) {
	members := map[string]any{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return members, err
		}
		name := token.String()
		if members[name], err = readValue(decoder); err != nil {
			return nil, err
		}
	}
}

func readItems(decoder *jsontext.Decoder) ([]any, error) {
	items := []any{}
	for decoder.PeekKind() != ']' {
		item, err := readValue(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.ReadToken()
	return items, err
}
