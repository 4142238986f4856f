package surface

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// reports returns the JSON fields of each struct that the plugin hands to a
// method called print or JSON.
func reports(c *Checkout) (map[string]names, error) {
	loaded, err := c.packages()
	found := map[string]names{}
	for _, p := range loaded {
		if !strings.Contains(p.PkgPath+"/", "/cli/") {
			continue
		}
		for _, file := range p.Syntax {
			for node := range ast.Preorder(file) {
				for _, argument := range printed(node) {
					t, fields := p.TypesInfo.TypeOf(argument), names{}
					if addFields(fields, "", t, nil); len(fields) > 0 {
						found[types.TypeString(t, (*types.Package).Name)] = fields
					}
				}
			}
		}
	}
	return found, err
}

func printed(node ast.Node) []ast.Expr {
	if call, ok := node.(*ast.CallExpr); ok {
		if method, ok := call.Fun.(*ast.SelectorExpr); ok && (method.Sel.Name == "print" || method.Sel.Name == "JSON") {
			return call.Args
		}
	}
	return nil
}

// addFields adds what encoding/json would write for a type. The structs around
// it are in outer, which ends a recursion.
func addFields(found names, path string, t types.Type, outer []*types.Struct) {
	if marshalsItself(t) {
		return
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		addFields(found, path, t.Elem(), outer)
	case *types.Slice:
		addFields(found, path+"[]", t.Elem(), outer)
	case *types.Map:
		addFields(found, path+".*", t.Elem(), outer)
	case *types.Struct:
		if slices.Contains(outer, t) {
			return
		}
		for i := range t.NumFields() {
			field := t.Field(i)
			name, options, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
			switch {
			case field.Embedded() && name == "":
				addFields(found, path, field.Type(), append(outer, t))
			case field.Exported() && name != "-":
				below := path + "." + cmp.Or(name, field.Name())
				found["field "+below+" ("+jsonType(field.Type())+")"] = true
				if !strings.Contains(options, "omit") {
					found["the promise that "+below+" is always there"] = true
				}
				addFields(found, below, field.Type(), append(outer, t))
			}
		}
	}
}

func marshalsItself(t types.Type) bool {
	methods := types.NewMethodSet(types.NewPointer(t))
	return methods.Lookup(nil, "MarshalJSON") != nil || methods.Lookup(nil, "MarshalText") != nil
}

// jsonType takes a type that marshals itself for a string, as times and enums are.
func jsonType(t types.Type) string {
	if marshalsItself(t) {
		return "string"
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return jsonType(t.Elem())
	case *types.Slice:
		return "list of " + jsonType(t.Elem())
	case *types.Basic:
		if t.Info()&types.IsNumeric != 0 {
			return "number"
		}
		return t.Name()
	}
	return "object"
}

// missingFields holds each report of the release against the one that is most
// like it now, since the types are internal and may be renamed.
func missingFields(release, current map[string]names) (broken []string) {
	for report, before := range release {
		least := missing(before, nil)
		for _, candidate := range slices.Sorted(maps.Keys(current)) {
			if lost := missing(before, current[candidate]); len(lost) < len(least) {
				least = lost
			}
		}
		for _, lost := range least {
			broken = append(broken, report+": "+lost)
		}
	}
	return broken
}
