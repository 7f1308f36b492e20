package skills_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/skills"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
	served "github.com/mcpfunc/mcpfunc/server/skills"
)

const (
	root     = "git://acme/refunds/"
	mainText = "---\nname: refunds\ndescription: Refund.\n---\nBody."
	fields   = `{"name":"refunds","description":"Refund."}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprintf("%s", got); text != want {
		t.Errorf("got %.300s, want %.300s", text, want)
	}
}

func fails(t *testing.T, err, kind error, cause string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got the error %v, want %v with %q", err, kind, cause)
	}
}

func file(name, text string) string {
	return fmt.Sprintf(`{"uri":%q,"digest":"sha256:%x","size":%d}`, root+name, sha256.Sum256([]byte(text)), len(text))
}

func entry(frontMatter string, files ...string) string {
	return fmt.Sprintf(`{"uri":%q,"frontmatter":%s,"resources":[%s]}`, root+"SKILL.md", frontMatter, strings.Join(files, ","))
}

const dynamic = `{"uri":"` + root + `SKILL.md","frontmatter":` + fields + `,"resources":"dynamic"}`

// scripted serves entries as they are written, and files by path.
func scripted(settings string, texts map[string]string, entries ...string) *server.Server {
	s := server.New("Scripted")
	s.Extension("io.modelcontextprotocol/skills", json.RawMessage(settings))
	s.Method("skills/list", func() (*protocol.RawResult, error) {
		return protocol.NewRawResult(json.RawMessage(`{"skills":[` + strings.Join(entries, ",") + `]}`))
	})
	s.Method("skills/get", func() (*protocol.RawResult, error) {
		return protocol.NewRawResult(json.RawMessage(`{"skill":` + entries[0] + `}`))
	})
	s.Resource(root+"{+path}", func(path string) (string, error) {
		if text, ok := texts[path]; ok {
			return text, nil
		}
		return "", server.ErrNotFound
	}, server.Params("path"))
	return s
}

func first(t *testing.T, s *server.Server, opts ...client.Option) *skills.Skill {
	return must(client.Collect(skills.List(t.Context(), servertest.Connect(t, s, opts...).Client)))[0]
}

func TestAServedSkillLoadsWhole(t *testing.T) {
	texts := map[string]string{
		"SKILL.md":        "\uFEFF---\r\nname: refunds\r\ndescription: Refund.\r\nmetadata: {since: 2026-01-02, n: 3, big: 18446744073709551615, x: [1.5, null, no]}\r\n---\r\n",
		"forms/50% é#.md": "Half.", "forms/eu/seal.png": "\x89PNG\x00\xff", "empty": "",
		"inner/SKILL.md": "---\nname: inner\ndescription: Within.\n---\n",
	}
	fsys := fstest.MapFS{}
	for name, text := range texts {
		fsys["a b@c++/refunds/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	var reads atomic.Int32
	servertest.EachRevision(t, func() *server.Server {
		s := server.New("Support")
		s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			if ctx.Request().Method() == protocol.MethodReadResource {
				reads.Add(1)
			}
			return next(ctx)
		})
		must(0, served.Add(s, fsys))
		return s
	}, func(t *testing.T, c *servertest.Client) {
		ctx := t.Context()
		reads.Store(0)
		skill := must(client.Collect(skills.List(ctx, c.Client)))[0]
		expect(t, must(skills.Get(ctx, c.Client, "skill://a b@c++/refunds/SKILL.md")).Fingerprint, skill.Fingerprint)
		expect(t, must(skill.ReadDir(ctx, ".")), "[SKILL.md empty forms/ inner/]")
		expect(t, must(skill.ReadDir(ctx, "./forms/")), "[forms/50% é#.md forms/eu/]")
		expect(t, must(skill.ReadDir(ctx, "skill://a b@c++/refunds")), "[SKILL.md empty forms/ inner/]")
		expect(t, must(skill.ReadDir(ctx, "skill://a b@c++/refunds/./forms/eu/")), "[forms/eu/seal.png]")
		expect(t, fmt.Sprint(reads.Load()), "0")

		expect(t, must(skill.Load(ctx)), texts["SKILL.md"])
		for name, text := range texts {
			clear(must(skill.ReadFile(ctx, name)))
			expect(t, must(skill.ReadFile(ctx, "./forms/../"+name)), text)
		}
		expect(t, must(skill.ReadFile(ctx, "skill://a%20b%40c+%2b/refunds/forms/50%25%20%c3%a9%23.md")), "Half.")
		expect(t, fmt.Sprint(reads.Load()), fmt.Sprint(len(texts)))
	})
}

func TestListFollowsPages(t *testing.T) {
	s, fsys := server.New("Support"), fstest.MapFS{}
	for i := range 1200 {
		fsys[fmt.Sprintf("s%d/SKILL.md", i)] = &fstest.MapFile{Data: fmt.Appendf(nil, "---\nname: s%d\ndescription: One.\n---\n", i)}
	}
	must(0, served.Add(s, fsys))
	expect(t, fmt.Sprint(len(must(client.Collect(skills.List(t.Context(), servertest.Connect(t, s).Client))))), "1200")
}

func TestAServerWithoutSkills(t *testing.T) {
	c := servertest.Connect(t, server.New("Plain")).Client
	expect(t, must(client.Collect(skills.List(t.Context(), c))), "[]")
	_, err := skills.Get(t.Context(), c, root+"SKILL.md")
	fails(t, err, errors.ErrUnsupported, "has no skills")
}

func TestWhatDiffersIsNotLoaded(t *testing.T) {
	pinned := func(frontMatter, text string) [2]string {
		return [2]string{entry(frontMatter, file("SKILL.md", text)), text}
	}
	with := func(yaml string) string { return strings.Replace(mainText, "\n---", "\n"+yaml+"\n---", 1) }
	and := func(member string) string { return "{" + member + "," + fields[1:] }
	for _, test := range []struct {
		cause string
		skill [2]string
	}{
		{"has 49 bytes, not 48", [2]string{pinned(fields, mainText)[0], mainText + "!"}},
		{"digest differs", [2]string{pinned(fields, mainText)[0], strings.Replace(mainText, "Body", "Else", 1)}},
		{"front matter differs", pinned(fields, with("allowed-tools: Bash"))},
		{"front matter differs", pinned(and(`"license":null`), mainText)},
		{"front matter differs", pinned(and(`"n":"1"`), with("n: 1"))},
		{"front matter differs", pinned(and(`"n":[{"a":1}]`), with("n: [{a: 2}]"))},
		{"front matter differs", [2]string{dynamic, with("hooks: x")}},
		{"must start with front matter", pinned(fields, "Body.")},
		{"at most 64 KiB", pinned(fields, with("n: "+strings.Repeat("x", 64<<10)))},
	} {
		skill := first(t, scripted("{}", map[string]string{"SKILL.md": test.skill[1]}, test.skill[0]))
		for range 2 {
			text, err := skill.Load(t.Context())
			fails(t, err, skills.ErrChanged, test.cause)
			expect(t, text, "")
		}
	}
}

func TestReadsStayInTheManifest(t *testing.T) {
	texts := map[string]string{"SKILL.md": mainText, "a.md": "new", "b.md": "added"}
	skill := first(t, scripted("{}", texts, entry(fields, file("SKILL.md", mainText), file("a.md", "old"), file("gone/100%.md", ""))))
	for name, kind := range map[string]error{
		"a.md": skills.ErrChanged, "b.md": skills.ErrChanged, "c.md": fs.ErrNotExist, "gone/100%.md": skills.ErrChanged, "gone": fs.ErrInvalid,
		"../other/SKILL.md": fs.ErrInvalid, "/a.md": fs.ErrInvalid, "git://acme/other/a.md": fs.ErrInvalid, root + "../a.md": fs.ErrInvalid,
	} {
		_, err := skill.ReadFile(t.Context(), name)
		fails(t, err, kind, name)
	}
	_, err := skill.ReadDir(t.Context(), "a.md")
	fails(t, err, fs.ErrNotExist, "the folder")
}

func TestAnInvalidSkillHidesNoOther(t *testing.T) {
	main := file("SKILL.md", mainText)
	good, many := entry(fields, main), []string{main}
	for i := range 512 {
		many = append(many, file(fmt.Sprint(i), ""))
	}
	for cause, bad := range map[string]string{
		"is not an object":     `7`,
		"must end in":          strings.ReplaceAll(good, "SKILL", "skill"),
		"must be the same":     entry(`{"name":"returns","description":"Refund."}`, main),
		"needs a description":  entry(`{"name":"refunds"}`, main),
		"must be a list":       strings.Replace(dynamic, `"resources"`, `"files"`, 1),
		"do not include":       entry(fields),
		"not in its folder":    entry(fields, main, file("..%2Fa.md", "")),
		"needs a size":         strings.Replace(good, `"size"`, `"length"`, 1),
		"must be an object":    strings.Replace(good, "frontmatter", "front", 1),
		"listed twice":         entry(fields, main, file("%53KILL.md", "")),
		"SHA-256 digest":       strings.Replace(good, "sha256", "md5", 1),
		"limit of 512 files":   entry(fields, many...),
		"over the limit of 16": entry(fields, main, file("a", strings.Repeat("x", 16<<20))),
	} {
		c := servertest.Connect(t, scripted("{}", map[string]string{"SKILL.md": mainText}, bad, entry(fields, many[:512]...))).Client
		listed := must(client.Collect(skills.List(t.Context(), c)))
		_, err := listed[0].Load(t.Context())
		fails(t, err, listed[0].Err, cause)
		_, err = skills.Get(t.Context(), c, root+"SKILL.md")
		fails(t, err, nil, cause)
		expect(t, must(listed[1].Load(t.Context())), mainText)
	}
}

func TestGetRefusesAnotherSkill(t *testing.T) {
	_, err := skills.Get(t.Context(), servertest.Connect(t, scripted("{}", nil, dynamic)).Client, "git://other/refunds/SKILL.md")
	fails(t, err, nil, "in place of")
}

func TestFingerprint(t *testing.T) {
	of := func(name, entry string) string {
		return first(t, scripted("{}", nil, entry), client.WithName(name)).Fingerprint
	}
	main, other := file("SKILL.md", mainText), file("a.md", "a")
	approved := of("north", entry(fields, main, other))
	expect(t, of("north", entry(`{"description":"Refund.","name":"refunds"}`, strings.Replace(other, `:1}`, `:1.0}`, 1), main)), approved)
	seen := map[string]bool{"": true, approved: true}
	for i, changed := range []string{
		of("south", entry(fields, main, other)), of("north", entry(fields, main)), of("north", entry(fields, main, file("a.md", "b"))),
		of("north", entry(`{"name":"refunds","description":"More."}`, main, other)), of("north", dynamic), of("north", dynamic),
	} {
		if seen[changed] {
			t.Errorf("change %d gives a fingerprint that is not new", i)
		}
		seen[changed] = true
	}
}

func TestServersOfOneNameAreToldApart(t *testing.T) {
	web := httptest.NewServer(scripted("{}", nil, entry(fields, file("SKILL.md", mainText))).Handler())
	defer web.Close()
	at := func(transport client.Transport) *skills.Skill {
		c := must(client.Connect(t.Context(), transport))
		defer c.Close()
		return must(skills.Get(t.Context(), c, root+"SKILL.md"))
	}
	a, again, b := at(client.HTTP{URL: web.URL + "?tenant=7"}), at(&client.HTTP{URL: web.URL + "?tenant=7"}), at(client.HTTP{URL: web.URL + "?tenant=8"})
	expect(t, a.Server+a.ID+a.Fingerprint, b.Server+again.ID+again.Fingerprint)
	if a.ID == b.ID || a.Fingerprint == b.Fingerprint {
		t.Errorf("two servers share the id %s or the fingerprint %s", a.ID, a.Fingerprint)
	}
}

func TestADynamicSkillsURIsKeepTheirSpelling(t *testing.T) {
	s, ctx := scripted(`{"directoryRead":true}`, nil, dynamic), t.Context()
	for _, escaped := range []string{"a(1),b.md", "q%26a.md"} {
		s.Resource(root+escaped, func() string { return escaped })
	}
	s.Method("resources/directory/read", func() *protocol.ListResourcesResult {
		return &protocol.ListResourcesResult{Resources: []protocol.Resource{{URI: root + "q%26a.md"}}}
	})
	skill := first(t, s)
	expect(t, must(skill.ReadFile(ctx, "a(1),b.md")), "a(1),b.md")
	expect(t, must(skill.ReadFile(ctx, root+"q%26a.md")), "q%26a.md")
	expect(t, must(skill.ReadFile(ctx, must(skill.ReadDir(ctx, "."))[0])), "q%26a.md")
	_, err := skill.ReadFile(ctx, "none.md")
	fails(t, err, fs.ErrNotExist, "none.md")
}

func TestAFileOverTheMessageLimit(t *testing.T) {
	s := scripted("{}", map[string]string{"a": strings.Repeat("x", 5000)}, dynamic)
	_, err := first(t, s, client.WithMessageLimit(4000)).ReadFile(t.Context(), "a")
	fails(t, err, nil, "raise client.WithMessageLimit")
}

func TestADynamicSkill(t *testing.T) {
	ctx, large := t.Context(), strings.Repeat("x", 9<<20)
	texts := map[string]string{"SKILL.md": mainText, "days/1 May?.md": "Sun.", "a": large, "b": large}
	s := scripted(`{"directoryRead":true}`, texts, dynamic)
	s.Method("resources/directory/read", func(uri string, cursor *string) *protocol.ListResourcesResult {
		if cursor == nil {
			return &protocol.ListResourcesResult{NextCursor: "more", Resources: []protocol.Resource{{URI: uri + "/old", MIMEType: "inode/directory"}}}
		}
		return &protocol.ListResourcesResult{Resources: []protocol.Resource{{URI: uri + "/1%20May%3F.md"}, {URI: "git://acme/other/a"}}}
	}, server.Params("uri", "cursor"))
	skill := first(t, s)
	expect(t, fmt.Sprint(skill.Dynamic), "true")
	expect(t, must(skill.Load(ctx)), mainText)
	expect(t, must(skill.ReadDir(ctx, "days")), "[days/1 May?.md days/old/]")
	expect(t, must(skill.ReadFile(ctx, "days/1 May?.md")), "Sun.")
	expect(t, must(skill.ReadFile(ctx, "a")), large)
	texts["a"] = large + "later"
	expect(t, must(skill.ReadFile(ctx, "a"))[len(large):], "later")
	_, err := skill.ReadFile(ctx, "b")
	fails(t, err, nil, "over the limit")
	_, err = first(t, scripted("{}", texts, dynamic)).ReadDir(ctx, ".")
	fails(t, err, errors.ErrUnsupported, "listing a folder")
}
