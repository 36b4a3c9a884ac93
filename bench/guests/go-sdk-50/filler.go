package main

import (
	"context"

	"toolcrib"
)

// addArgs differs for each N, so that every tool has its own argument type, as in a real plugin.
type addArgs[N any] struct {
	Value int    `json:"value" description:"A number."`
	Label string `json:"label,omitempty" description:"A name for the result."`
}

func filler[N any](name string, step int) {
	toolcrib.Register(toolcrib.Tool{Name: name, Description: "Adds a fixed step to a number."},
		func(_ context.Context, args addArgs[N]) (map[string]any, error) {
			return map[string]any{"label": args.Label, "sum": args.Value + step}, nil
		})
}

func init() {
	filler[[1]byte]("add_1", 1)
	filler[[2]byte]("add_2", 2)
	filler[[3]byte]("add_3", 3)
	filler[[4]byte]("add_4", 4)
	filler[[5]byte]("add_5", 5)
	filler[[6]byte]("add_6", 6)
	filler[[7]byte]("add_7", 7)
	filler[[8]byte]("add_8", 8)
	filler[[9]byte]("add_9", 9)
	filler[[10]byte]("add_10", 10)
	filler[[11]byte]("add_11", 11)
	filler[[12]byte]("add_12", 12)
	filler[[13]byte]("add_13", 13)
	filler[[14]byte]("add_14", 14)
	filler[[15]byte]("add_15", 15)
	filler[[16]byte]("add_16", 16)
	filler[[17]byte]("add_17", 17)
	filler[[18]byte]("add_18", 18)
	filler[[19]byte]("add_19", 19)
	filler[[20]byte]("add_20", 20)
	filler[[21]byte]("add_21", 21)
	filler[[22]byte]("add_22", 22)
	filler[[23]byte]("add_23", 23)
	filler[[24]byte]("add_24", 24)
	filler[[25]byte]("add_25", 25)
	filler[[26]byte]("add_26", 26)
	filler[[27]byte]("add_27", 27)
	filler[[28]byte]("add_28", 28)
	filler[[29]byte]("add_29", 29)
	filler[[30]byte]("add_30", 30)
	filler[[31]byte]("add_31", 31)
	filler[[32]byte]("add_32", 32)
	filler[[33]byte]("add_33", 33)
	filler[[34]byte]("add_34", 34)
	filler[[35]byte]("add_35", 35)
	filler[[36]byte]("add_36", 36)
	filler[[37]byte]("add_37", 37)
	filler[[38]byte]("add_38", 38)
	filler[[39]byte]("add_39", 39)
	filler[[40]byte]("add_40", 40)
	filler[[41]byte]("add_41", 41)
	filler[[42]byte]("add_42", 42)
	filler[[43]byte]("add_43", 43)
	filler[[44]byte]("add_44", 44)
	filler[[45]byte]("add_45", 45)
	filler[[46]byte]("add_46", 46)
	filler[[47]byte]("add_47", 47)
	filler[[48]byte]("add_48", 48)
	filler[[49]byte]("add_49", 49)
}
