package reference

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	metricName = regexp.MustCompile(`^(pennant|workqueue|rest_client)_[a-z0-9_]+$`)
	alertField = regexp.MustCompile(`{{ \$(?:labels\.)?(\w+)[^}]*}}`)
)

func metricsAndAlerts(c Checkout, p *page) error {
	if err := alerts(c, p); err != nil {
		return err
	}
	services, err := c.folders("services")
	if err != nil {
		return err
	}
	if err := metrics(c, p, "Common metrics", "libs"); err != nil {
		return err
	}
	for _, service := range services {
		if err := metrics(c, p, "Metrics of "+service, "services/"+service); err != nil {
			return err
		}
	}
	return nil
}

func alerts(c Checkout, p *page) error {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, For  string
				Labels      struct{ Severity string }
				Annotations struct{ Summary, Description string }
			}
		}
	}
	if err := c.decode("charts/pennant-monitoring/files/alerts.yaml", &file); err != nil {
		return err
	}
	var rows [][]string
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			text := alertField.ReplaceAllString(plain(rule.Annotations.Summary+" "+rule.Annotations.Description), "*$1*")
			rows = append(rows, []string{code(rule.Alert), rule.Labels.Severity, cmp.Or(rule.For, "at once"), text})
		}
	}
	p.heading(2, "Alerts")
	p.table([]string{"Alert", "Severity", "After", "Meaning"}, rows)
	return nil
}

// metrics reads the source below a folder, since a scrape lacks the metrics that have no series yet.
func metrics(c Checkout, p *page, title, folder string) error {
	var rows [][]string
	err := fs.WalkDir(c.Files, folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(c.Files, path)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			// A metric is declared by a call that has its name, its help and its labels, in that order.
			if texts := literalsOf(node); len(texts) >= 2 && metricName.MatchString(texts[0]) {
				rows = append(rows, []string{code(texts[0]), code(texts[2:]...), plain(texts[1])})
			}
		}
		return nil
	})
	if len(rows) > 0 {
		slices.SortFunc(rows, slices.Compare)
		p.heading(2, title)
		p.table([]string{"Metric", "Labels", "Meaning"}, rows)
	}
	return err
}

// literalsOf returns the strings among a call's arguments, but not those of nested calls and functions.
func literalsOf(node ast.Node) (texts []string) {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return nil
	}
	for _, argument := range call.Args {
		ast.Inspect(argument, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.CallExpr, *ast.FuncLit:
				return false
			case *ast.BasicLit:
				if text, err := strconv.Unquote(node.Value); err == nil {
					texts = append(texts, text)
				}
			}
			return true
		})
	}
	return texts
}
