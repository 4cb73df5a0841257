// Command generate keeps C and Go from mirroring each other by hand.
//
//	generate header ROW.go OUT.h     the catalog's constants and argument positions, for C
//	generate records OBJECT OUT.go   the BPF object's shared types, for Go
//	generate protocol OBJECT OUT.go  all types of an object, for package native
package main

import (
	"log"
	"os"
)

func main() {
	generators := map[string]func(string) ([]byte, error){
		"header": catalogHeader, "records": goRecords, "protocol": goProtocol,
	}
	if len(os.Args) != 4 || generators[os.Args[1]] == nil {
		log.Fatal("usage: generate header|records|protocol INPUT OUTPUT")
	}
	text, err := generators[os.Args[1]](os.Args[2])
	if err == nil {
		err = os.WriteFile(os.Args[3], text, 0o644) //nolint:gosec // Generated source is public.
	}
	if err != nil {
		log.Fatal(err)
	}
}
