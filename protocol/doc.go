// Package protocol holds the wire types of the Model Context Protocol, for
// every revision from 2024-11-05 to 2026-07-28.
//
// There is one Go type for each thing, with the fields of the newest revision
// that has it. A handler fills in whatever it likes:
//
//	return []protocol.Content{
//		protocol.TextContent{Text: "The cover:"},
//		protocol.ImageContent{Data: png, MIMEType: "image/png"},
//	}
//
// The server and the client shape each message for the other end's [Revision]: what
// an older revision lacks is left out, or turned into text. With encoding/json,
// the types are read and written as they are.
package protocol
