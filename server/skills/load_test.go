package skills_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/files"
	"github.com/mcpfunc/mcpfunc/server/servertest"
	"github.com/mcpfunc/mcpfunc/server/skills"
)

const head = "---\nname: pdf\ndescription: Reads.\n"

func pdf(text string) fstest.MapFS { return fstest.MapFS{"pdf/SKILL.md": {Data: []byte(text)}} }

func TestFrontMatterIsSentAsHostsReadIt(t *testing.T) {
	for source, want := range map[string]string{
		`{version: "1.0", n: 1.5, ok: true, none: ~}`: `{"version":"1.0","n":1.5,"ok":true,"none":null}`,
		"[2026-01-02, 2026-01-02T03:04:05Z, 12:30]":   `["2026-01-02","2026-01-02T03:04:05Z","12:30"]`,
		"[yes, no, on, 1_000, 0b11]":                  `["yes","no","on","1_000","0b11"]`,
		"[017, 089, -01, 0, 0o17, 0x1F, 1e3]":         `[17,89,-1,0,15,31,1000]`,
		"{1: a, true: b}":                             `{"1":"a","true":"b"}`,
		"[&x {a: 1}, *x]":                             `[{"a":1},{"a":1}]`,
		"|\r\n  one\r\n  ---\r\n  two":                `"one\n---\ntwo\n"`,
		">-\n  é <b>\n  & more":                       `"é <b> & more"`,
	} {
		c := servertest.Connect(t, serve(t, pdf(head+"extra: "+source+"\n--- \nBody\n---\nmore: 1\n---\n")))
		var extra any
		must(t, json.Unmarshal([]byte(want), &extra))
		same(t, map[string]any{"name": "pdf", "description": "Reads.", "extra": extra}, ask(t, c, "skills/get", "skill://pdf/SKILL.md", "").Skill.FrontMatter)
	}
}

func TestSkillsAtTheLimitsLoad(t *testing.T) {
	name := strings.Repeat("a", 64)
	fsys := fstest.MapFS{name + "/SKILL.md": {Data: fmt.Appendf(nil, "---\nname: %s\ndescription: %s\n---", name, strings.Repeat("é", 1024))}}
	for i := range 511 {
		fsys[fmt.Sprint(name, "/", i)] = &fstest.MapFile{}
	}
	same(t, 512, len(ask(t, servertest.Connect(t, serve(t, fsys)), "skills/list", "", "").Skills[0].Manifest))
}

func TestASecondSetIsRefusedAndTheFirstStays(t *testing.T) {
	s := serve(t, pdf(head+"---\nFirst"))
	if err := skills.Add(s, pdf(head+"---\nSecond")); err == nil || !strings.Contains(err.Error(), "has skills already") {
		t.Errorf("got %v", err)
	}
	same(t, head+"---\nFirst", servertest.Connect(t, s).Read("skill://pdf/SKILL.md"))
}

func TestMalformedSkillsAreNamed(t *testing.T) {
	crowded, heavy := library("pdf/SKILL.md"), library("pdf/SKILL.md")
	for i := range 512 {
		crowded[fmt.Sprintf("pdf/f%03d", i)] = &fstest.MapFile{}
	}
	heavy["pdf/big"] = &fstest.MapFile{Data: make([]byte, 16<<20)}
	for _, test := range []struct {
		fsys       fs.FS
		file, want string
	}{
		{pdf(""), "pdf/SKILL.md", "must start with front matter"},
		{pdf("\n" + head + "---\n"), "pdf/SKILL.md", "must start with front matter"},
		{pdf(head + "---x\n"), "pdf/SKILL.md", "must start with front matter"},
		{pdf("---\n---\n"), "pdf/SKILL.md", "needs a name"},
		{pdf("---\n- a\n---\n"), "pdf/SKILL.md", "its front matter"},
		{pdf(head + "when: use: this\n---\n"), "pdf/SKILL.md", "line 4"},
		{pdf(head + "name: pdf\n---\n"), "pdf/SKILL.md", "already defined"},
		{pdf(head + "x: .nan\n---\n"), "pdf/SKILL.md", "JSON"},
		{pdf(head + "x: &x [*x]\n---\n"), "pdf/SKILL.md", "contains itself"},
		{pdf(head + "compatibility: [a]\n---\n"), "pdf/SKILL.md", "compatibility"},
		{pdf(head + "---\ncaf\xe9"), "pdf/SKILL.md", "UTF-8"},
		{pdf("---\nname: pdf\n---\n"), "pdf/SKILL.md", "needs a description"},
		{pdf("---\nname: pdf\ndescription: 7\n---\n"), "pdf/SKILL.md", "needs a description"},
		{pdf("---\nname: pdf\ndescription: " + strings.Repeat("x", 1025) + "\n---\n"), "pdf/SKILL.md", "1024"},
		{library("PDF/SKILL.md"), "PDF/SKILL.md", "lower-case"},
		{library("a--b/SKILL.md", "c-/SKILL.md", "good/SKILL.md"), "a--b/SKILL.md", "c-/SKILL.md"},
		{library(strings.Repeat("a", 65) + "/SKILL.md"), "a/SKILL.md", "64"},
		{library("pdf/SKILL.md", "doc/skill.md"), "doc/skill.md", "rename"},
		{library("SKILL.md"), "SKILL.md", "folder above"},
		{library("README.md"), "SKILL.md", "no folder has"},
		{crowded, "pdf/f511", "512 files"},
		{heavy, "pdf/big", "16 MiB"},
		{files.Dir("no-such-folder"), "no-such-folder", "skills:"},
	} {
		s := server.New("Skills")
		if err := skills.Add(s, test.fsys); err == nil || !strings.Contains(err.Error(), test.file) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want an error with %s and %q", err, test.file, test.want)
		}
		if declared := servertest.Connect(t, s).Server().Capabilities.Extensions; len(declared) > 0 {
			t.Errorf("after %q the server declares %s", test.want, declared)
		}
	}
}

func TestAnOptionThatDoesNotApply(t *testing.T) {
	if err := skills.Add(server.New("Skills"), library("pdf/SKILL.md"), server.ReadOnly()); err == nil || !strings.Contains(err.Error(), "server.ReadOnly") {
		t.Errorf("got %v", err)
	}
}
