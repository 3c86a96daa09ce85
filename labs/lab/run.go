package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"thalweg/internal/page"
	"thalweg/internal/usage"
	"thalweg/train/console"
)

// Lab is an experiment. The fields of its struct are its flags.
type Lab interface {
	// Validate refuses flags that are out of range, before anything is written.
	Validate() error
	// Perform runs the experiment, and states at least one claim.
	Perform(ctx context.Context, n *Notebook) error
}

// Options are the flags that every lab takes.
type Options struct {
	Quick bool   `help:"Run a small version, in seconds."`
	Seeds *int   `placeholder:"N" help:"Repeat whatever is random with the seeds 0 to N-1."`
	Out   string `placeholder:"DIR" help:"The folder for the page, the plots and the numbers; runs/lab-NAME by default."`
}

const mostSeeds = 1000

// ErrClaimFailed says that a lab ran to its end, and that a claim does not hold.
var ErrClaimFailed = errors.New("a claim does not hold")

// Outcome is what a lab found, as results.json stores it.
type Outcome struct {
	Lab     string         `json:"lab"`
	Format  int            `json:"format"`
	Quick   bool           `json:"quick"`
	Claims  []Claim        `json:"claims"`
	Results map[string]any `json:"results"`
	Seconds float64        `json:"seconds"`
	// Out is the folder, and Files names what the frame wrote there.
	Out   string   `json:"out"`
	Files []string `json:"files"`
}

// Run performs a lab and writes its folder. About is a sentence on what the lab
// shows. If a claim fails, the outcome is whole and the error matches
// [ErrClaimFailed]; after any other error there is no outcome.
func Run(ctx context.Context, name, about string, l Lab, options Options, log io.Writer) (*Outcome, error) {
	if seeds := options.Seeds; seeds != nil && (*seeds < 1 || *seeds > mostSeeds) {
		return nil, usage.Errorf("--seeds is %d: give a count from 1 to %d", *seeds, mostSeeds)
	}
	if err := l.Validate(); err != nil {
		return nil, err
	}
	o := &Outcome{Lab: name, Format: format, Quick: options.Quick, Out: cmp.Or(options.Out, filepath.Join("runs", "lab-"+name))}
	earlier, err := o.claimFolder()
	if err != nil {
		return nil, err
	}
	n := &Notebook{Quick: options.Quick, Dir: o.Out, Console: console.New(log), Log: log, seeds: options.Seeds, results: map[string]any{}}
	start := time.Now()
	if err := l.Perform(ctx, n); err != nil {
		return nil, fmt.Errorf("lab %s: %w", name, err)
	}
	if len(n.claims) == 0 {
		return nil, fmt.Errorf("lab %s stated no claim", name)
	}
	o.Claims, o.Results, o.Seconds = n.claims, n.results, time.Since(start).Seconds()
	if err := o.write(o.page(about, n.sections), n.figures, earlier); err != nil {
		return nil, fmt.Errorf("lab %s: %w", name, err)
	}
	if o.held() < len(o.Claims) {
		return o, fmt.Errorf("lab %s: %w: %s", name, ErrClaimFailed, o.tally())
	}
	return o, nil
}

func (o *Outcome) held() (count int) {
	for _, c := range o.Claims {
		if c.Holds {
			count++
		}
	}
	return count
}

func (o *Outcome) tally() string { return fmt.Sprintf("%d of %d claims hold", o.held(), len(o.Claims)) }

// String is the claims, for a terminal.
func (o *Outcome) String() string {
	var text strings.Builder
	for _, c := range o.Claims {
		fmt.Fprintf(&text, "%s  %s\n       expected %s; measured %s\n", c.verdict(), c.Claim, c.Expected, number(float64(c.Measured)))
	}
	fmt.Fprintf(&text, "\n%s. The plots are in %s", o.tally(), filepath.Join(o.Out, pageFile))
	return text.String()
}

func (o *Outcome) page(about string, sections []page.Section) page.Page {
	p := page.Page{Kind: "Lab", Title: o.Lab, Lead: about, Status: page.Cell{Text: o.tally(), Tone: page.Good}}
	if o.Quick {
		p.Lead += " This is the quick version."
	}
	claims := page.Table{Header: []string{"Verdict", "Claim", "Expected", "Measured"}}
	for _, c := range o.Claims {
		verdict := page.Cell{Text: c.verdict(), Tone: page.Good}
		if !c.Holds {
			verdict.Tone, p.Status.Tone = page.Bad, page.Bad
		}
		claims.Rows = append(claims.Rows, append([]page.Cell{verdict}, page.Cells(c.Claim, c.Expected, number(float64(c.Measured)))...))
	}
	// The claims come first only if one needs attention: the plots say more.
	if p.Sections = append(sections, page.Section{Title: "Claims", Table: claims}); p.Status.Tone == page.Bad {
		p.Sections = append(p.Sections[len(sections):], sections...)
	}
	return p
}
