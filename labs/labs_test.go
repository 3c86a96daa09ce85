package labs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"thalweg/internal/page/pagetest"
	"thalweg/internal/testenv"
	"thalweg/internal/usage"
	"thalweg/labs"
	"thalweg/labs/lab"
)

func TestEveryLabHoldsWhenQuick(t *testing.T) {
	testenv.Isolate(t)
	testenv.SameRounding(t)
	manual, err := os.ReadFile(filepath.Join("..", "docs", "labs.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range new(labs.Command).List().Labs {
		t.Run(entry.Name, func(t *testing.T) {
			if !strings.Contains(string(manual), "\n## "+entry.Name+"\n") {
				t.Error("docs/labs.md has no section on it")
			}
			command := labs.Command{Options: lab.Options{Quick: true, Out: t.TempDir()}}
			outcome, err := command.Perform(t.Context(), entry.Name, nil)
			if err != nil {
				t.Fatal(err, "\n", outcome)
			}
			t.Run("page", func(t *testing.T) {
				content, err := os.ReadFile(filepath.Join(outcome.Out, "report.html"))
				if err != nil {
					t.Fatal(err)
				}
				if text := pagetest.Start(t).Open(t, "lab-"+entry.Name, content).Text(); !strings.Contains(text, outcome.Claims[0].Claim) {
					t.Errorf("the page lacks the first claim:\n%s", text)
				}
			})
		})
	}
}

func TestFlagsReachTheLab(t *testing.T) {
	var command labs.Command
	parser, err := kong.New(&command)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := parser.Parse(strings.Fields("reddi --c 4 --alpha 0.25 --steps 30 --quick --seeds 2 --out there")); err != nil {
		t.Fatal(err)
	}
	r := command.Reddi
	if got := fmt.Sprintln(*r.C, *r.Alpha, *r.Steps, command.Quick, *command.Seeds, command.Out); got != "4 0.25 30 true 2 there\n" {
		t.Errorf("got %s", got)
	}
}

func TestUnknownLabIsRefused(t *testing.T) {
	if _, err := new(labs.Command).Perform(t.Context(), "nothing", nil); !usage.Is(err) {
		t.Errorf("got %v", err)
	}
}

func ExampleCommand_List() {
	fmt.Println(new(labs.Command).List().Labs[0].Name)
	// Output: reddi
}
