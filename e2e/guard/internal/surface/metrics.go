package surface

import (
	"go/ast"
	"go/constant"
	"path"
	"regexp"

	"golang.org/x/tools/go/packages"
)

var (
	metricName = regexp.MustCompile(`^(pennant|workqueue|rest_client)_[a-z0-9_]+$`)
	labelName  = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
)

// metrics reads each service's metrics from its source, since a scrape lacks
// those that have no series yet.
func metrics(c *Checkout) (names, error) {
	loaded, err := c.packages()
	byPath := map[string]*packages.Package{}
	for _, p := range loaded {
		byPath[p.PkgPath] = p
	}
	found := names{}
	for _, service := range loaded {
		if service.Name != "main" || path.Base(path.Dir(service.PkgPath)) != "services" {
			continue
		}
		seen := map[string]bool{}
		var visit func(importPath string)
		visit = func(importPath string) {
			if p := byPath[importPath]; p != nil && !seen[importPath] {
				seen[importPath] = true
				addMetrics(found, path.Base(service.PkgPath), p)
				for imported := range p.Imports {
					visit(imported)
				}
			}
		}
		visit(service.PkgPath)
	}
	return found, err
}

// addMetrics takes a call for a metric's declaration if its arguments have the
// metric's name among their constants. The other single words there are its labels.
func addMetrics(found names, service string, p *packages.Package) {
	for _, file := range p.Syntax {
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok {
				continue
			}
			var metric string
			var labels []string
			for _, text := range constantsOf(p, call) {
				if metricName.MatchString(text) {
					metric = service + ": metric " + text
				} else if labelName.MatchString(text) {
					labels = append(labels, text)
				}
			}
			if metric == "" {
				continue
			}
			found[metric] = true
			for _, label := range labels {
				found[metric+": label "+label] = true
			}
		}
	}
}

// constantsOf leaves out those of nested calls and functions.
func constantsOf(p *packages.Package, call *ast.CallExpr) (texts []string) {
	for _, argument := range call.Args {
		ast.Inspect(argument, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.CallExpr, *ast.FuncLit:
				return false
			case ast.Expr:
				if value := p.TypesInfo.Types[node].Value; value != nil && value.Kind() == constant.String {
					texts = append(texts, constant.StringVal(value))
					return false
				}
			}
			return true
		})
	}
	return texts
}
