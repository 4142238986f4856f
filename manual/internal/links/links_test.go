package links

import (
	"errors"
	"fmt"
	"testing"
	"testing/fstest"
)

// The paths here are spelt in parts, or the check of this checkout would follow them.
const docs = "docs"

func TestCheck(t *testing.T) {
	const (
		from = docs + "/guides/from.md"
		to   = docs + "/to.md"
		page = "# To\n## `why` and [diff](from.md), again\n## Limits\n## Limits\n```sh\n# A comment\n```\n"
	)
	for name, c := range map[string]struct{ file, content, want string }{
		"a page":                  {from, "[a](../to.md)", ""},
		"a folder":                {from, "[a](../../docs)", ""},
		"a URL":                   {from, "[a](https://example.com/none.md#none)", ""},
		"a heading with marks":    {from, "[a](../to.md#why-and-diff-again)", ""},
		"a repeated heading":      {from, "[a](../to.md#limits-1)", ""},
		"code that looks like it": {from, "`f[a](b)`\n  ```go\n  f[a](b)\n  ```", ""},
		"a missing page":          {from, "\n[`a`](to.md)", from + ":2: " + docs + "/guides/to.md does not exist"},
		"a missing image":         {from, `![a](a.png "A")`, from + ":1: " + docs + "/guides/a.png does not exist"},
		"outside the checkout":    {from, "[a](../../../to.md)", from + ":1: ../to.md does not exist"},
		"a comment for a heading": {from, "[a](../to.md#a-comment)", from + ":1: " + to + " has no heading #a-comment"},
		"its own page":            {from, "# From\n[a](#from) [b](#to)", from + ":2: " + from + " has no heading #to"},
		"a page in code":          {"a.go", "// See " + to + "#limits.", ""},
		"a URL in code":           {"a.go", "// See https://example.com/" + docs + "/none.md.", ""},
		"a missing page in code":  {"a.yaml", "# See " + docs + "/none.md.", "a.yaml:1: " + docs + "/none.md does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			checkout := fstest.MapFS{to: {Data: []byte(page)}, c.file: {Data: []byte(c.content)}}
			got := ""
			if err := errors.Join(Check(checkout, []string{c.file})...); err != nil {
				got = fmt.Sprint(err)
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
