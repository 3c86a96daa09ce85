package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var (
	commandLine = regexp.MustCompile(`(?m)^\s*(?:go run \./cmd/|bin/|exec )?train ([^#>\n]*)`)
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```|(?:^(?:    |\t)[^\n]*\n?)+")
	shellWord   = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
	// These need a network, a GPU or a cluster, take long, or are run by the tests of package labs.
	parsedOnly = regexp.MustCompile(`^(lab|data|bench)\b|cuda|slurm|--config`)
)

func commandsIn(text string) (lines [][]string) {
	for _, match := range commandLine.FindAllStringSubmatch(strings.Join(codeBlock.FindAllString(text, -1), "\n"), -1) {
		words := shellWord.FindAllString(match[1], -1)
		for i := range words {
			words[i] = strings.Trim(words[i], `"'`)
		}
		lines = append(lines, words)
	}
	return lines
}

func mustParse(t *testing.T, args []string) *kong.Context {
	t.Helper()
	parser, err := newParser(newCommands(), io.Discard, io.Discard, func(int) {})
	check(t, err)
	parsed, err := parser.Parse(args)
	if err != nil {
		t.Fatalf("train %s: %v", strings.Join(args, " "), err)
	}
	return parsed
}

func TestExamplesInHelpParse(t *testing.T) {
	requests := [][]string{{"--help"}}
	for _, node := range mustParse(t, nil).Model.Children {
		if !node.Hidden && len(node.Flags)+len(node.Positional)+len(node.Children) > 0 {
			requests = append(requests, []string{node.Name, "--help"})
		}
	}
	for _, args := range requests {
		help, _ := command(t, 0, args...)
		examples := commandsIn(help)
		if len(examples) == 0 {
			t.Errorf("train %s has no example", strings.Join(args, " "))
		}
		for _, example := range examples {
			mustParse(t, example)
		}
	}
}

// TestCommandsInTheManualRun runs each page's commands in order, cut down to a
// few steps of a tiny model, beside small files with the names that they use.
func TestCommandsInTheManualRun(t *testing.T) {
	tree := os.DirFS("../..")
	names, _ := fs.Glob(tree, "docs/*.md")
	pages := map[string]string{}
	for _, name := range append(names, "README.md") {
		content, err := fs.ReadFile(tree, name)
		check(t, err)
		pages[name] = string(content)
	}
	for name, page := range pages {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			writeSampleFiles(t)
			for _, args := range commandsIn(page) {
				if chosen := mustParse(t, args).Command(); !parsedOnly.MatchString(strings.Join(args, " ")) {
					runSmall(t, chosen, args)
				}
			}
		})
	}
}

func writeSampleFiles(t *testing.T) {
	table, sparse := "region,age,price,income\n", ""
	for i := range 200 {
		table += fmt.Sprintf("%c,%d,%d.5,%s\n", "NS"[i%2], 20+i%41, 100+i%41+i%7, []string{"low", "high"}[i%41/21])
		sparse += fmt.Sprintf("%d 1:%d %d:1\n", i%41/21, i%41-20, 2+i%3)
	}
	spec := "[base]\nmodel = \"tanh-net\"\nsteps = 3\n[space]\nlr = [0.1, 0.2]\n"
	for name, content := range map[string]string{
		"people.csv": table, "held-out.csv": table, "houses.csv": table, "train.svm": sparse, "test.svm": sparse, "rates.toml": spec,
	} {
		check(t, os.WriteFile(name, []byte(content), 0o666))
	}
}

// without drops some flags and their values.
func without(args []string, flags ...string) []string {
	for _, flag := range flags {
		if i := slices.Index(args, flag); i >= 0 {
			args = slices.Delete(args, i, i+2)
		}
	}
	return args
}

func runSmall(t *testing.T, chosen string, args []string) {
	line := strings.Join(args, " ")
	switch ownFile := regexp.MustCompile(`\.(csv|svm)\b`).MatchString(line); {
	case chosen == "solve" && !ownFile:
		args = append(args, "--data", "train.svm")
	case chosen == "run" && !strings.Contains(line, "tanh-net"):
		args = append(without(args, "--tokens", "--epochs", "--val", "--nodes", "--edges"), "--steps", "3", "--sharpness-every", "0")
		if !ownFile {
			args = append(args, "--data", "demo")
			if slices.Contains(args, "--fair") {
				args = append(args, "--fair", "group")
			}
		}
		if !strings.Contains(line, "--model") || strings.Contains(line, "tinystories-") {
			args = append(args, strings.Fields(tinyModel)...)
		} else if strings.Contains(line, "cifar-cnn") {
			args = append(args, "--batch", "2", "--eval-every", "0")
		}
	case chosen != "run":
		// A page may speak of a run that it did not make.
		for _, dir := range args[1:] {
			if _, err := os.Stat(dir); err != nil && (dir == "RUN" || strings.HasPrefix(dir, "runs/")) && !strings.Contains(line, "--out "+dir) {
				command(t, 0, "--model", "tanh-net", "--steps", "20", "--out", dir)
			}
		}
	}
	var log strings.Builder
	if status := execute(t.Context(), args, io.Discard, &log); status != 0 && status != exitDiverged {
		t.Errorf("train %s\nrun as %q ended with %d:\n%s", line, args, status, &log)
	}
}
