package ui

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"pennant.dev/pennant/cli/internal/screen"
)

//go:embed assets templates
var files embed.FS

// renderer holds each view's template, joined with the layout.
type renderer map[string]*template.Template

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// newRenderer returns a renderer for pages whose paths start with root.
func newRenderer(root string) renderer {
	shared := template.Must(template.New("layout.html").Funcs(template.FuncMap{
		"at":          func(path string) string { return root + path },
		"addOnPath":   addOnPath,
		"clusterPath": clusterPath,
		"cellPath":    cellPath,
		"searchPath":  searchPath,
		"number":      screen.Number,
		"count":       screen.Count,
		"abridge":     func(text string) string { return screen.Abridge(text, 2000) },
		"short":       func(text string) string { return screen.Truncate(text, 60) },
		"words": func(name string) string {
			return wordStart.ReplaceAllStringFunc(name, func(pair string) string { return pair[:1] + " " + strings.ToLower(pair[1:]) })
		},
		"linkTone": toneOfLink,
	}).ParseFS(files, "templates/layout.html", "templates/icons.html", "templates/parts.html"))
	r := renderer{}
	for _, name := range []string{"fleet", "addon", "diff", "cluster", "cell", "missing", "connecting"} {
		r[name] = template.Must(template.Must(shared.Clone()).ParseFS(files, "templates/"+name+".html"))
	}
	return r
}

func (r renderer) write(w http.ResponseWriter, status int, name string, p page) {
	var html bytes.Buffer
	if err := r[name].Execute(&html, p); err != nil {
		http.Error(w, "drawing the page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(bytes.Map(unsteered, html.Bytes())) // The browser may have gone.
}

// unsteered drops the marks with which a cluster's text could turn the words around it backwards.
func unsteered(r rune) rune {
	if r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r) {
		return -1
	}
	return r
}
