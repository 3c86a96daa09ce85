package study

import "thalweg/train/sweep"

// Share gives settings to all trials that follow.
func (s *Study) Share(values sweep.Values) { s.first.Base = With(s.first.Base, values) }
