package skills_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/files"
	"github.com/mcpfunc/mcpfunc/server/skills"
)

func Example() {
	s := server.New("Support")
	if err := skills.Add(s, files.Dir("testdata/skills")); err != nil {
		log.Fatal(err)
	}

	printSkills(s)
	// Output:
	// refunds: Refund an order. Use when a customer returns a book.
	// skill://refunds/SKILL.md
	// skill://refunds/templates/apology.md
}

// A rule about paths hides a skill from every method.
func ExampleAdd_access() {
	s := server.New("Support")
	err := skills.Add(s, files.Dir("testdata/skills"), server.VisibleIf(func(ctx *server.Context) bool {
		path, _ := ctx.Request().Variable("path")
		return ctx.Principal() != nil || !strings.HasPrefix(path, "refunds/")
	}))
	if err != nil {
		log.Fatal(err)
	}

	printSkills(s)
	// Output: no skills
}

func ExampleAdd_malformed() {
	fmt.Println(skills.Add(server.New("Support"), fstest.MapFS{
		"refunds/SKILL.md": {Data: []byte("---\nname: returns\ndescription: Refund an order.\n---\n")},
	}))
	// Output: skills: refunds/SKILL.md: its name is "returns" and its folder's is "refunds"; they must be the same
}

func printSkills(s *server.Server) {
	ctx := context.Background()
	c, err := client.Connect(ctx, client.InMemory(s))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	listed, err := client.Collect(client.List[entry](ctx, c, "skills/list", "skills", nil))
	if err != nil {
		log.Fatal(err)
	}
	if len(listed) == 0 {
		fmt.Println("no skills")
	}
	for _, skill := range listed {
		fmt.Printf("%s: %s\n", skill.FrontMatter["name"], skill.FrontMatter["description"])
		for _, file := range skill.Manifest {
			fmt.Println(file.URI)
		}
	}
}
