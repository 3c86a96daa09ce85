package autograd

// Profiler is a Program that can say where its time goes.
type Profiler interface {
	// Profile runs the program once, and times each step.
	Profile() ([]StepTime, error)
}

// StepTime is the cost of one step of a program. Steps of one kind and shape share a name.
type StepTime struct {
	Name    string
	Seconds float64
	FLOPs   float64 // of its matrix products
}
