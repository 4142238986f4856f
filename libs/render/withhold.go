package render

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

// plain marks an error of ours that quotes no value.
type plain struct{ error }

var location = regexp.MustCompile(`([\w./-]+/templates/[\w./-]+)(:\d+)?`)

// withhold reduces an error to what the chart itself says: the name of a file, a
// line, and a message that a template spells out. Searching the error for secrets
// would not do, as a template can cut, encode or change one first.
func withhold(chart *chartv2.Chart, err error) error {
	if _, ok := errors.AsType[plain](err); ok {
		return err
	}
	if failed, ok := errors.AsType[patchError](err); ok {
		return errors.New(failed.what + ". The cause is withheld, as it may quote a secret")
	}
	text, where, templates := err.Error(), "the chart", templatesOf(chart)
	for _, match := range location.FindAllStringSubmatch(text, -1) {
		if templates[match[1]] != nil {
			where = match[0]
			break
		}
	}
	if _, message, ok := strings.Cut(text, "): "); ok {
		for _, template := range templates {
			quoted := []string{`"` + message + `"`, "`" + message + "`"}
			if slices.ContainsFunc(quoted, func(literal string) bool { return bytes.Contains(template.Data, []byte(literal)) }) {
				return fmt.Errorf("%s: %s", where, message)
			}
		}
	}
	return fmt.Errorf(`%s failed to render. The message is withheld, as it may quote a secret: "helm template" with the same values shows it`, where)
}

func templatesOf(chart *chartv2.Chart) map[string]*common.File {
	templates := map[string]*common.File{}
	for charts := []*chartv2.Chart{chart}; len(charts) > 0; charts = append(charts[1:], charts[0].Dependencies()...) {
		for _, template := range charts[0].Templates {
			templates[path.Join(charts[0].ChartFullPath(), template.Name)] = template
		}
	}
	return templates
}
