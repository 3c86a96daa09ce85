package labs

import "thalweg/labs/reflexes"

// ReflexLabs is a group of labs.
type ReflexLabs struct {
	Reflexes reflexes.Lab `cmd:"" name:"reflexes" help:"For each trouble that train diagnose knows, a run that provokes it and one that cures it."`
}
