package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// Generated holds the results of the template functions that differ from call to
// call, each under its function, its arguments and its turn. It is secret.
type Generated map[string]json.RawMessage

// unrepeatable lists those functions.
var unrepeatable = []string{
	"randAlpha", "randAlphaNum", "randAscii", "randBytes", "randInt", "randNumeric", "shuffle", "uuidv4",
	"genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	"bcrypt", "htpasswd", "encryptAES", "now", "ago",
}

// tape makes a rendering repeatable: a call that an earlier rendering made gets
// the same answer. Whatever a chart derives from it, such as a checksum or a
// CA bundle, so stays the same too.
type tape struct {
	earlier, drawn Generated
	turns          map[string]int
}

func newTape(earlier Generated) *tape {
	return &tape{earlier: earlier, drawn: Generated{}, turns: map[string]int{}}
}

func (t *tape) functions() template.FuncMap {
	functions := template.FuncMap{"keys": sortedKeys, "values": sortedValues}
	originals := sprig.TxtFuncMap()
	for _, name := range unrepeatable {
		original := reflect.ValueOf(originals[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
			return t.call(name, original, args)
		}).Interface()
	}
	return functions
}

// call panics on an error, which the template package turns into the call's own.
func (t *tape) call(name string, original reflect.Value, args []reflect.Value) []reflect.Value {
	hash := sha256.New()
	for _, arg := range args {
		must(json.NewEncoder(hash).Encode(arg.Interface()))
	}
	key := fmt.Sprintf("%s/%x", name, hash.Sum(nil)[:8])
	t.turns[key]++
	key = fmt.Sprintf("%s/%d", key, t.turns[key])

	answer, known := t.earlier[key]
	if !known {
		results := original.Call(args)
		if len(results) > 1 && !results[1].IsNil() {
			return results
		}
		var err error
		answer, err = json.Marshal(results[0].Interface())
		must(err)
	}
	t.drawn[key] = answer

	// A new answer is decoded too, or it could differ from its own replay.
	signature := original.Type()
	first := reflect.New(signature.Out(0))
	must(json.Unmarshal(answer, first.Interface()))
	if signature.NumOut() > 1 {
		return []reflect.Value{first.Elem(), reflect.Zero(signature.Out(1))}
	}
	return []reflect.Value{first.Elem()}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// sortedKeys and sortedValues replace functions that go by Go's random map order.
func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
