package main

import (
	_ "embed"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/apps"
)

//go:embed shelf.html
var shelfHTML string

var shelfView = apps.View{URI: "ui://bookshop/shelf", HTML: shelfHTML}

// A Shelf is what the view draws. A host without apps gets it as text.
type Shelf struct {
	Books []Book `json:"books"`
}

// ShowShelf shows every book in the shop, and its stock.
func ShowShelf(catalog server.Dep[*Catalog]) Shelf { return Shelf{catalog.Value.Search("")} }
