// Package skillfixture holds the skills that the conformance suite examines.
package skillfixture

import (
	"embed"
	"io/fs"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/skills"
)

// The suite reads the folder of the first skill, and needs a subfolder in it.
//
//go:embed skills
var embedded embed.FS

// Add serves the skills from s. It panics if one is malformed.
func Add(s *server.Server) {
	folder, err := fs.Sub(embedded, "skills")
	if err == nil {
		err = skills.Add(s, folder)
	}
	if err != nil {
		panic(err)
	}
}
