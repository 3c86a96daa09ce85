package labs

import (
	"thalweg/labs/duality"
	"thalweg/labs/games"
	"thalweg/labs/gan"
)

// GameLabs is a group of labs.
type GameLabs struct {
	Games   games.Lab   `cmd:"" name:"games" help:"Descent-ascent spirals away from a saddle point; extrapolation and averaging find it."`
	GAN     gan.Lab     `cmd:"" name:"gan" help:"A GAN on eight Gaussians: the modes that each saddle-point method covers."`
	Duality duality.Lab `cmd:"" name:"duality" help:"Multipliers meet constraints that a penalty only nears, and close the duality gap of an SVM and a constrained MDP."`
}
