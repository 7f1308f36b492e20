package workload

import (
	"net/url"
	"slices"
)

// The tools of [OwnTypes]. The peers have no way to be told of a type, so they take plain structs of the same JSON.
var (
	UndoTool    = Tool{"undo", "Lists changes to the shelves, last first."}
	SecureTool  = Tool{"secure", "Rewrites links to use HTTPS."}
	ReorderTool = Tool{"reorder", "Reverses the methods of an API."}
)

// Batch is the argument and the result of the union's and the mapped type's tools.
type Batch[T any] struct {
	Items []T `json:"items"`
}

// Undo reverses a batch.
func Undo[T any](batch Batch[T]) Batch[T] {
	items := slices.Clone(batch.Items)
	slices.Reverse(items)
	return Batch[T]{items}
}

// Change is the union as one struct: a move has a shelf, and a discard has copies.
type Change struct {
	Kind   string `json:"kind" jsonschema:"enum=move,enum=discard"`
	Title  string `json:"title"`
	Shelf  string `json:"shelf,omitempty"`
	Copies int    `json:"copies,omitempty"`
}

// Link is the mapped type, which travels as text.
type Link struct{ url url.URL }

// ParseLink reads what [Link.Text] writes.
func ParseLink(text string) (Link, error) {
	parsed, err := url.Parse(text)
	if err != nil {
		return Link{}, err
	}
	return Link{*parsed}, nil
}

// Text returns the URL.
func (l Link) Text() string { return l.url.String() }

// Secure changes each link's scheme.
func Secure(links Batch[Link]) Batch[Link] {
	for i := range links.Items {
		links.Items[i].url.Scheme = "https"
	}
	return links
}

// SecureByHand is [Secure] with the mapping written out.
func SecureByHand(texts Batch[string]) (_ Batch[string], err error) {
	links, secured := make([]Link, len(texts.Items)), make([]string, len(texts.Items))
	for i, text := range texts.Items {
		if links[i], err = ParseLink(text); err != nil {
			return Batch[string]{}, err
		}
	}
	for i, link := range Secure(Batch[Link]{links}).Items {
		secured[i] = link.Text()
	}
	return Batch[string]{secured}, nil
}

// API has the JSON of the message google.protobuf.Api.
type API struct {
	Name    string   `json:"name"`
	Methods []Method `json:"methods"`
}

// Method has the JSON of the message google.protobuf.Method.
type Method struct {
	Name              string `json:"name"`
	RequestTypeURL    string `json:"requestTypeUrl"`
	ResponseTypeURL   string `json:"responseTypeUrl"`
	ResponseStreaming bool   `json:"responseStreaming,omitempty"`
	Syntax            string `json:"syntax" jsonschema:"enum=SYNTAX_PROTO3,enum=SYNTAX_EDITIONS"`
}

// Reorder reverses the methods.
func Reorder(api API) API { return API{api.Name, Undo(Batch[Method]{api.Methods}).Items} }
