// Package games is the lab that watches the methods of package saddle on games
// small enough to draw: xy, free and in a box; a Lagrangian; and a matrix game.
package games
