package labs

// TransformerLabs is a group of labs.
type TransformerLabs struct{}
