// Package links finds links that lead nowhere: those in the manual's pages, and the
// paths of pages that code, charts and alerts name. It does not follow URLs.
package links

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	link     = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	codeSpan = regexp.MustCompile("`[^`]*`")
	heading  = regexp.MustCompile(`^#+ +(.*)`)
	// A slash before "docs" would make it part of a URL, or of another tree.
	pagePath    = regexp.MustCompile(`(?:^|[^\w/.-])(docs/[\w/.-]+\.md(?:#[\w-]+)?)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// Check returns an error for each broken link in the given files of a checkout.
func Check(checkout fs.FS, files []string) (broken []error) {
	for _, file := range files {
		content, err := fs.ReadFile(checkout, file)
		if err != nil {
			continue // Git also lists links to folders, and files that are deleted.
		}
		for _, t := range targets(file, string(content)) {
			if err := t.check(checkout); err != nil {
				broken = append(broken, fmt.Errorf("%s:%d: %w", file, t.line, err))
			}
		}
	}
	return broken
}

// target is where a link leads, from the root of the checkout.
type target struct {
	line         int
	file, anchor string
}

func targets(file, content string) (found []target) {
	if path.Ext(file) != ".md" {
		for i, line := range strings.Split(content, "\n") {
			for _, match := range pagePath.FindAllStringSubmatch(line, -1) {
				to, anchor, _ := strings.Cut(match[1], "#")
				found = append(found, target{i + 1, to, anchor})
			}
		}
		return found
	}
	for i, line := range prose(content) {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
			switch to, anchor, _ := strings.Cut(match[1], "#"); {
			case strings.Contains(to, ":"):
			case to == "":
				found = append(found, target{i + 1, file, anchor})
			default:
				found = append(found, target{i + 1, path.Join(path.Dir(file), to), anchor})
			}
		}
	}
	return found
}

func (t target) check(checkout fs.FS) error {
	if _, err := fs.Stat(checkout, t.file); err != nil {
		return fmt.Errorf("%s does not exist", t.file)
	}
	if t.anchor == "" || path.Ext(t.file) != ".md" {
		return nil
	}
	content, err := fs.ReadFile(checkout, t.file)
	if err == nil && !slices.Contains(anchors(string(content)), t.anchor) {
		err = fmt.Errorf("%s has no heading #%s", t.file, t.anchor)
	}
	return err
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	seen := map[string]int{}
	for _, line := range prose(page) {
		match := heading.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		title := strings.ToLower(link.ReplaceAllString(match[1], ""))
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}

// prose returns a page's lines, with those of its code blocks left empty.
func prose(page string) []string {
	lines, inCode := strings.Split(page, "\n"), false
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			inCode = !inCode
		}
		if inCode {
			lines[i] = ""
		}
	}
	return lines
}
