// Package hosted writes and reads the JSON of hosted MCP in OpenAI's Responses
// API, where the API itself connects to the server and calls its tools.
//
// Put a [Tool] in the "tools" of a request. Pass each response, or each event of
// a stream, to [Requests], and put an [Answer] for each in the "input" of the
// next request. The package sends nothing, so it works with any HTTP client or SDK.
//
// It is checked against the types of the openai npm package. It has not been
// run against the live service.
package hosted

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
)

// A Tool is the entry of one MCP server in a request's "tools". It needs a
// Label and one of URL, Connector and Tunnel. Its JSON holds the credentials.
type Tool struct {
	Label       string `json:"server_label"`
	Description string `json:"server_description,omitempty"`

	URL       string    `json:"server_url,omitempty"` // must be reachable from OpenAI
	Connector Connector `json:"connector_id,omitempty"`
	Tunnel    string    `json:"tunnel_id,omitempty"`

	Authorization string            `json:"authorization,omitempty"` // an OAuth access token
	Headers       map[string]string `json:"headers,omitempty"`

	Allow    Filter   `json:"allowed_tools,omitzero"` // the zero Filter allows all
	Approval Approval `json:"-"`

	// DeferLoading has the model find the tools by searching. Put [ToolSearch] in "tools" too.
	DeferLoading bool `json:"defer_loading,omitempty"`
}

// A Connector is a server that OpenAI runs. The API deprecates them for models released after 2026-09-01.
type Connector string

// The connectors.
const (
	Dropbox         Connector = "connector_dropbox"
	Gmail           Connector = "connector_gmail"
	GoogleCalendar  Connector = "connector_googlecalendar"
	GoogleDrive     Connector = "connector_googledrive"
	MicrosoftTeams  Connector = "connector_microsoftteams"
	OutlookCalendar Connector = "connector_outlookcalendar"
	OutlookEmail    Connector = "connector_outlookemail"
	SharePoint      Connector = "connector_sharepoint"
)

// A Filter selects some of a server's tools.
type Filter struct {
	Names    []string `json:"tool_names,omitempty"` // nil or not empty
	ReadOnly bool     `json:"read_only,omitempty"`  // those that the server marks so
}

func (f Filter) isZero() bool { return f.Names == nil && !f.ReadOnly }

// Approval says which calls wait for an [Answer]. The zero value means all of them.
type Approval struct {
	Always Filter `json:"always,omitzero"`
	Never  Filter `json:"never,omitzero"`
	Off    bool   `json:"-"` // none does; leave the filters empty
}

// policy returns the value of require_approval.
func (a Approval) policy() any {
	switch {
	case a.Off:
		return "never"
	case a.Always.isZero() && a.Never.isZero():
		return "always"
	}
	return a
}

// MarshalJSON writes the entry, or reports what is missing from it or contradicts itself.
func (t Tool) MarshalJSON() ([]byte, error) {
	if err := t.check(); err != nil {
		return nil, fmt.Errorf("hosted tool %q: %w", t.Label, err)
	}
	type fields Tool
	return json.Marshal(struct {
		Type string `json:"type"`
		fields
		Approval any `json:"require_approval"`
	}{"mcp", fields(t), t.Approval.policy()})
}

func (t Tool) check() error {
	places := slices.DeleteFunc([]string{t.URL, string(t.Connector), t.Tunnel}, func(s string) bool { return s == "" })
	always, never := t.Approval.Always, t.Approval.Never
	switch {
	case t.Label == "":
		return errors.New("it needs a Label")
	case len(places) != 1:
		return errors.New("it needs exactly one of URL, Connector and Tunnel")
	case t.URL != "" && !isWebURL(t.URL):
		return errors.New("its URL must be an absolute http or https one")
	case t.Approval.Off && (!always.isZero() || !never.isZero()):
		return errors.New("its Approval is Off and has filters too")
	case always.ReadOnly && never.ReadOnly || slices.ContainsFunc(always.Names, func(name string) bool { return slices.Contains(never.Names, name) }):
		return errors.New("its Approval has a tool in both Always and Never")
	}
	for _, f := range []Filter{t.Allow, always, never} {
		if f.Names != nil && len(f.Names) == 0 {
			return errors.New("a Filter has an empty list of Names, which the API might take for all tools")
		}
	}
	return nil
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
}

// ToolSearch is the entry in "tools" that lets a model find tools whose loading is deferred.
type ToolSearch struct{}

// MarshalJSON writes the entry.
func (ToolSearch) MarshalJSON() ([]byte, error) { return []byte(`{"type":"tool_search"}`), nil }
