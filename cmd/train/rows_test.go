package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestAGANWritesRowsLikeATable(t *testing.T) {
	table, dir := filepath.Join(t.TempDir(), "people.csv"), filepath.Join(t.TempDir(), "run")
	text, random := "age;=pay;town\n", rand.New(rand.NewPCG(1, 1))
	for range 300 {
		text += fmt.Sprintf("%d;%.2f;%s\n", 30+random.IntN(21), 50000+1000*random.NormFloat64(), []string{"Ely", "@Rye"}[random.IntN(2)])
	}
	check(t, os.WriteFile(table, []byte(text), 0o666))
	commandJSON(t, "train_energy", append(strings.Fields("--model gan --width 16 --batch 32 --steps 400 --eval-every 400 --threads 1"), "--data", table, "--out", dir)...)

	stdout, _ := command(t, 0, "sample", dir, "--rows", "300")
	rows, err := csv.NewReader(strings.NewReader(stdout)).ReadAll()
	check(t, err)
	if len(rows) != 301 || !slices.Equal(rows[0], []string{"age", "'=pay", "town"}) {
		t.Fatalf("got %.200s", stdout)
	}
	var age, pay float64
	for _, row := range rows[1:] {
		years, err := strconv.Atoi(row[0])
		check(t, err)
		money, err := strconv.ParseFloat(row[1], 64)
		if check(t, err); row[2] != "Ely" && row[2] != "'@Rye" {
			t.Fatalf("got %q", row)
		}
		age, pay = age+float64(years)/300, pay+money/300
	}
	if math.Abs(age-40) > 10 || math.Abs(pay-50000) > 2000 {
		t.Errorf("the mean age is %v, and the mean pay %v", age, pay)
	}
	if fewer, _ := command(t, 0, "sample", dir, "--rows", "3"); !strings.HasPrefix(stdout, fewer) {
		t.Errorf("one seed gave other rows: %s", fewer)
	}
	if other, _ := command(t, 0, "sample", dir, "--rows", "3", "--seed", "1"); strings.HasPrefix(stdout, other) {
		t.Errorf("another seed gave the same rows: %s", other)
	}
	commandJSON(t, "columns rows", "sample", dir)
	command(t, 2, "sample", dir, "--prompt", "Once")
	command(t, 2, "sample", dir, "--rows", "0")
	command(t, 2, "eval", dir, "--data", "demo")
}
