package run

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
)

// Status says how a run ended.
type Status string

// The ways a run can end.
const (
	Finished    Status = "finished"
	Diverged    Status = "diverged"
	Interrupted Status = "interrupted"
)

// Summary is summary.json: one flat JSON object, in which Metrics and Details
// stand beside the fixed fields.
type Summary struct {
	Status         Status `json:"status"`
	Steps          int    `json:"steps"`
	Parameters     int    `json:"parameters"`
	ItemsPerSecond Float  `json:"items_per_s"`
	Device         string `json:"device"`
	Dtype          string `json:"dtype"`
	// Metrics holds the final value of each metric, and any other number.
	Metrics map[string]float64 `json:"-"`
	// Details holds what is not a number, such as a sample.
	Details map[string]any `json:"-"`
}

// fixedFields is Summary without its JSON methods.
type fixedFields Summary

func (s fixedFields) object() (object map[string]json.RawMessage, err error) {
	text, err := json.Marshal(s)
	if err == nil {
		err = json.Unmarshal(text, &object)
	}
	return object, err
}

// MarshalJSON implements json.Marshaler. A number that is not finite is null.
func (s Summary) MarshalJSON() ([]byte, error) {
	fixed, err := fixedFields(s).object()
	if err != nil {
		return nil, err
	}
	object := map[string]any{}
	maps.Copy(object, s.Details)
	for name, v := range s.Metrics {
		object[name] = Float(v)
	}
	for name, v := range fixed {
		object[name] = v
	}
	return json.Marshal(object)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Summary) UnmarshalJSON(text []byte) error {
	*s = Summary{Metrics: map[string]float64{}, Details: map[string]any{}}
	fixed, err := fixedFields{}.object()
	if err != nil {
		return err
	}
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		return err
	}
	for name, value := range object {
		if _, ok := fixed[name]; ok {
			continue
		}
		switch v := value.(type) {
		case float64:
			s.Metrics[name] = v
		case nil:
			s.Metrics[name] = math.NaN()
		default:
			s.Details[name] = v
		}
	}
	return json.Unmarshal(text, (*fixedFields)(s))
}

// WriteSummary records how the run ended. The logs reach the disk first.
func (w *Writer) WriteSummary(s Summary) error {
	if w.journal == nil {
		return errNotBegun
	}
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding the summary: %w", err)
	}
	if err := w.journal.sync(); err != nil {
		return err
	}
	return w.WriteFile(SummaryFile, append(text, '\n'))
}

// Summary reads summary.json. A run that is training, or was killed, has none:
// the error then matches os.ErrNotExist.
func (f *Folder) Summary() (s Summary, err error) {
	text, err := os.ReadFile(f.path(SummaryFile))
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(text, &s); err != nil {
		return s, fmt.Errorf("%s is %w: %w", f.path(SummaryFile), ErrDamaged, err)
	}
	return s, nil
}
