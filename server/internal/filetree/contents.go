package filetree

import (
	"bytes"
	"cmp"
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// The types are our own because package mime answers from the machine's tables,
// where go.mod may be music and main.ts a film.
var (
	textTypes = map[string]string{
		".c": "text/x-c", ".cpp": "text/x-c++", ".css": "text/css", ".csv": "text/csv", ".go": "text/x-go", ".h": "text/x-c",
		".htm": "text/html", ".html": "text/html", ".ics": "text/calendar", ".java": "text/x-java", ".js": "text/javascript",
		".json": "application/json", ".jsonl": "application/jsonl", ".log": "text/plain", ".markdown": "text/markdown",
		".md": "text/markdown", ".mjs": "text/javascript", ".py": "text/x-python", ".rb": "text/x-ruby", ".rs": "text/x-rust",
		".sh": "text/x-shellscript", ".sql": "application/sql", ".svg": "image/svg+xml", ".toml": "application/toml",
		".ts": "text/x-typescript", ".tsv": "text/tab-separated-values", ".txt": "text/plain", ".xml": "application/xml",
		".yaml": "application/yaml", ".yml": "application/yaml",
	}
	binaryTypes = map[string]string{
		".avif": "image/avif", ".bmp": "image/bmp", ".epub": "application/epub+zip", ".flac": "audio/flac", ".gif": "image/gif",
		".gz": "application/gzip", ".ico": "image/vnd.microsoft.icon", ".jpeg": "image/jpeg", ".jpg": "image/jpeg",
		".m4a": "audio/mp4", ".mp3": "audio/mpeg", ".mp4": "video/mp4", ".ogg": "audio/ogg", ".otf": "font/otf",
		".pdf": "application/pdf", ".png": "image/png", ".tar": "application/x-tar", ".tif": "image/tiff", ".tiff": "image/tiff",
		".ttf": "font/ttf", ".wasm": "application/wasm", ".wav": "audio/wav", ".webm": "video/webm", ".webp": "image/webp",
		".woff": "font/woff", ".woff2": "font/woff2", ".zip": "application/zip",
		".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
		".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
		".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	}
)

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// TypeOf returns the MIME type that a name's extension stands for, or "".
func TypeOf(name string) string {
	return cmp.Or(textTypes[extension(name)], binaryTypes[extension(name)])
}

// Contents returns a file's bytes unchanged: as text if they are, and otherwise as a blob.
func Contents(name string, data []byte) protocol.ResourceContents {
	mimeType := TypeOf(name)
	if binaryTypes[extension(name)] == "" && utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return protocol.ResourceContents{MIMEType: cmp.Or(mimeType, "text/plain"), Text: string(data)}
	}
	if mimeType == "" {
		mimeType, _, _ = strings.Cut(http.DetectContentType(data), ";")
	}
	return protocol.ResourceContents{MIMEType: mimeType, Blob: data}
}
