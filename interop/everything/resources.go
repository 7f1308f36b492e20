package main

import "github.com/mcpfunc/mcpfunc/server"

func addResources(s *server.Server) {
	s.Resource("test://static-text", staticText)
	s.Resource("test://static-binary", pixel, server.MIMEType("image/png"))
	s.Resource("test://watched-resource", watchedResource)
	s.Resource("test://template/{id}/data", recordByID)
}

// staticText is a line that never changes.
func staticText() string { return "This is the content of the static text resource." }

// watchedResource is there to be subscribed to.
func watchedResource() string { return "Nothing has changed yet." }

type record struct {
	ID           string `json:"id"`
	TemplateTest bool   `json:"templateTest"`
	Data         string `json:"data"`
}

// recordByID makes up a record for any id.
func recordByID(id string) record { return record{id, true, "Data for ID: " + id} }
