// Reads a page with encoding/xml. As a native program, it answers each line of its input.
package main

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"strings"

	"toolcrib"
)

type pageArgs struct {
	Page string `json:"page"`
}

type counts struct {
	Links int `json:"links"`
	Rows  int `json:"rows"`
}

func readPage(_ context.Context, args pageArgs) (found counts, err error) {
	decoder := xml.NewDecoder(strings.NewReader(args.Page))
	decoder.Strict, decoder.AutoClose, decoder.Entity = false, xml.HTMLAutoClose, xml.HTMLEntity
	for {
		token, err := decoder.Token()
		if err == io.EOF {
			return found, nil
		} else if err != nil {
			return found, err
		}
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "a":
			found.Links++
		case "tr":
			found.Rows++
		}
	}
}

func init() {
	toolcrib.Register(toolcrib.Tool{Name: "read_page", Description: "Counts a page's links and rows."}, readPage)
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for args := (pageArgs{}); input.Decode(&args) == nil; {
		found, err := readPage(context.Background(), args)
		if err != nil || output.Encode(found) != nil {
			os.Exit(1)
		}
	}
}
