package reference

import (
	"regexp"
	"slices"
	"strings"
)

const plugin = "kubectl-pennant"

// help is what a program or one of its commands says of itself.
type help struct {
	about, usage, examples string
	flags                  []flag
}

type flag struct{ name, byDefault, meaning string }

var (
	sectionTitle = regexp.MustCompile(`(?m)^([A-Z][A-Za-z -]+):\n`)
	flagLine     = regexp.MustCompile(`^  ((?:-\w, |    )--\S+(?: \S+)?)  +(.*)`)
	defaultNote  = regexp.MustCompile(`\s*\(default:? (.*)\)$`)
)

func (c Checkout) help(program string, command ...string) (h help, err error) {
	text, err := c.Run(program, slices.Concat(command, []string{"--help"})...)
	h.about, text, _ = strings.Cut(text, "\nUsage:\n")
	bodies := sectionTitle.Split(text, -1)
	h.usage = unindent(bodies[0])
	for i, title := range sectionTitle.FindAllStringSubmatch(text, -1) {
		switch title[1] {
		case "Examples":
			h.examples = unindent(bodies[i+1])
		case "Flags":
			h.flags = parseFlags(bodies[i+1])
		}
	}
	return h, err
}

func unindent(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n  ", "\n") }

func parseFlags(text string) (flags []flag) {
	for line := range strings.Lines(text) {
		if match := flagLine.FindStringSubmatch(line); match != nil {
			flags = append(flags, flag{name: strings.TrimSuffix(strings.TrimSpace(match[1]), "[=true|false]"), meaning: match[2]})
		} else if strings.HasPrefix(line, "  ") && len(flags) > 0 {
			flags[len(flags)-1].meaning += " " + strings.TrimSpace(line)
		}
	}
	for i, f := range flags {
		if match := defaultNote.FindStringSubmatch(f.meaning); match != nil {
			flags[i].byDefault, flags[i].meaning = strings.Trim(match[1], `"`), strings.TrimSuffix(f.meaning, match[0])
		}
	}
	return slices.DeleteFunc(flags, func(f flag) bool { return f.name == "-h, --help" })
}

func (p *page) flags(flags []flag) {
	var rows [][]string
	for _, f := range flags {
		rows = append(rows, []string{code(f.name), plain(f.byDefault), plain(f.meaning)})
	}
	p.table([]string{"Flag", "Default", "Meaning"}, rows)
}

// serviceFlags lists the flags that all services have once, and then each service's others.
func serviceFlags(c Checkout, p *page) error {
	services, err := c.folders("services")
	if err != nil {
		return err
	}
	helps, takers := map[string]help{}, map[flag]int{}
	for _, service := range services {
		if helps[service], err = c.help(service); err != nil {
			return err
		}
		for _, f := range helps[service].flags {
			takers[f]++
		}
	}
	flagsOf := func(service string, common bool) []flag {
		return slices.DeleteFunc(slices.Clone(helps[service].flags), func(f flag) bool { return (takers[f] == len(services)) != common })
	}
	p.heading(2, "Every service")
	p.flags(flagsOf(services[0], true))
	for _, service := range services {
		p.heading(2, service)
		p.paragraphs(helps[service].about)
		p.flags(flagsOf(service, false))
	}
	return nil
}

func commands(c Checkout, p *page) error { return c.describeBelow(p, nil) }

// describeBelow describes the plugin's commands below one, in the order of its help.
func (c Checkout) describeBelow(p *page, parent []string) error {
	offered, err := c.Run(plugin, slices.Concat([]string{"__complete", "help"}, parent, []string{""})...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(offered) {
		name, _, isCommand := strings.Cut(line, "\t")
		if !isCommand || name == "help" || name == "completion" {
			continue
		}
		command := slices.Concat(parent, []string{name})
		h, err := c.help(plugin, command...)
		if err != nil {
			return err
		}
		p.heading(1+len(command), strings.Join(command, " "))
		p.paragraphs(h.about)
		if !strings.HasSuffix(h.usage, "[command]") {
			p.block("", h.usage)
		}
		p.flags(h.flags)
		p.block("sh", h.examples)
		if err := c.describeBelow(p, command); err != nil {
			return err
		}
	}
	return nil
}
