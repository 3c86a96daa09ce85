package labs

import (
	"thalweg/labs/duality"
	"thalweg/labs/games"
)

// GameLabs is a group of labs.
type GameLabs struct {
	Games   games.Lab   `cmd:"" name:"games" help:"Descent-ascent spirals away from a saddle point; extrapolation and averaging find it."`
	Duality duality.Lab `cmd:"" name:"duality" help:"Multipliers meet constraints that a penalty only nears, and close the duality gap of an SVM and a constrained MDP."`
}
