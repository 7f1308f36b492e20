// Package skill is what the two ends of the skills extension share: its names,
// its limits, and the reading of a SKILL.md.
package skill

import (
	"crypto/sha256"
	"fmt"
)

// The extension and its methods.
const (
	Extension           = "io.modelcontextprotocol/skills"
	MethodList          = "skills/list"
	MethodGet           = "skills/get"
	MethodReadDirectory = "resources/directory/read"
)

const (
	// MainFile is the file that makes a folder a skill.
	MainFile = "SKILL.md"
	// FolderType is the MIME type of a folder.
	FolderType = "inode/directory"
)

// The most that hosts are bound to accept of one skill.
const (
	MaxFiles = 512
	MaxBytes = 16 << 20
)

// Settings are what a server declares with the extension.
type Settings struct {
	DirectoryRead bool `json:"directoryRead"`
}

// A File is one line of a skill's manifest.
type File struct {
	URI    string `json:"uri"`
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// Digest returns the digest of some bytes, as a manifest has it.
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
