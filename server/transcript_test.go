package server_test

import (
	"errors"
	"flag"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

var update = flag.Bool("update", false, "rewrite the server's side of the transcripts")

type Colour string

func (Colour) Enum() []Colour { return []Colour{"red", "green", "grey"} }

type Point struct {
	X int `json:"x"`
	Y int `json:"y,omitempty"`
}

type Name struct {
	Name string `json:"name"`
}

func transcribed(t *testing.T) *server.Server {
	s := newServer(t, server.WithInstructions("Be brief."), server.WithLimits(server.Limits{MessageBytes: 1000, Depth: 8}))
	icon := server.Icons(protocol.Icon{Src: "https://example.com/icon.png"})
	s.Tool(func(p Point) []Point { return []Point{p} }, server.Name("points"), server.Title("Points"), icon,
		server.ReadOnly(), server.Destructive(false), server.Meta(protocol.Meta{"com.example/tier": 1}))
	s.Tool(func() []protocol.Content {
		return []protocol.Content{
			protocol.AudioContent{Data: []byte("la"), MIMEType: "audio/wav"}, protocol.ResourceLink{URI: "notes://a", Name: "a"},
		}
	}, server.Name("media"))
	s.Tool(func(ctx *server.Context) (string, error) {
		ctx.ReportProgress(1, 2, "Half")
		var answer Name
		err := ctx.Elicit("Who?", &answer)
		ctx.NotifyResourceUpdated("notes://a")
		return answer.Name, err
	}, server.Name("ask"))
	s.Tool(func(how string) (float64, error) {
		if how == "panic" {
			panic("secret")
		}
		return math.NaN(), map[string]error{"public": server.Errorf("Try again."), "private": errors.New("secret")}[how]
	}, server.Name("fail"), server.Params("how"))
	s.Resource("notes://{id}", func(id string) (string, error) {
		if id != "a" {
			return "", server.ErrNotFound
		}
		return "A note.", nil
	}, server.Params("id"), server.Cache(time.Minute, protocol.CachePublic))
	s.Prompt(func(colour Colour) string { return "Paint it " + string(colour) }, server.Name("paint"), server.Params("colour"))
	return s
}

var (
	stateText     = regexp.MustCompile(`"requestState":"[^"]+"`)
	referenceText = regexp.MustCompile(`reference \w{8}`)
)

const signature = `"io.modelcontextprotocol/serverInfo":{"name":"Test","version":"0.0.0"}`

// Each section of a transcript is one connection, named by its revision. Lines
// with -> are sent and those with <- received. META stands for what a modern
// request must carry, STATE for the latest requestState and INFO for the server's.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no transcripts")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check(t, err)
		sections := strings.Split(string(text), "\n-- ")
		for i := 1; i < len(sections); i++ {
			revision, script, _ := strings.Cut(sections[i], " --\n")
			script = strings.TrimSuffix(script, "\n") + "\n"
			t.Run(filepath.Base(path)+"/"+revision, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					got := replay(t, protocol.Revision(revision), script)
					sections[i] = revision + " --\n" + strings.TrimSuffix(got, "\n")
					if diff := cmp.Diff(script, got); diff != "" && !*update {
						t.Error(diff)
					}
				})
			})
		}
		if *update {
			check(t, os.WriteFile(path, []byte(strings.Join(sections, "\n-- ")+"\n"), 0o644))
		}
	}
}

func replay(t *testing.T, revision protocol.Revision, script string) string {
	w := dial(t, transcribed(t), revision)
	received := make(chan string, 100)
	go func() {
		for line := w.next(); line != "EOF"; line = w.next() {
			received <- line
		}
	}()
	var got strings.Builder
	var state string
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, "<- ") {
			continue
		}
		got.WriteString(line)
		switch sent, ok := strings.CutPrefix(strings.TrimSpace(line), "-> "); {
		case sent == "EOF":
			w.in.Close()
		case ok:
			w.write(strings.NewReplacer("META", modernMeta, "STATE", state, "LONG", strings.Repeat("x", 1000), "INITIALIZE", initialize(revision)).Replace(sent))
		}
		time.Sleep(time.Second)
		var replies []string
		for len(received) > 0 {
			reply := <-received
			if found := stateText.FindString(reply); found != "" {
				state, reply = found, strings.Replace(reply, found, "STATE", 1)
			}
			replies = append(replies, "<- "+referenceText.ReplaceAllString(strings.Replace(reply, signature, "INFO", 1), "reference X")+"\n")
		}
		for _, changes := range []bool{false, true} { // a change may come before the reply or after it
			for _, reply := range replies {
				if strings.Contains(reply, protocol.NotificationResourceUpdated) == changes {
					got.WriteString(reply)
				}
			}
		}
	}
	w.in.Close()
	return got.String()
}
