package main

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfunc/mcpfunc/server"
)

//go:embed books.json
var booksJSON []byte

// A Genre is a shelf of the shop.
type Genre string

// Enum makes Genre an enum in every schema.
func (Genre) Enum() []Genre { return []Genre{"fiction", "non-fiction", "poetry"} }

// A Book is an entry of the catalog.
type Book struct {
	ISBN   string `json:"isbn"`
	Title  string `json:"title"`
	Author string `json:"author"`
	Genre  Genre  `json:"genre"`
	Stock  int    `json:"stock"` // Copies on the shelf.
}

// URI returns the book's resource.
func (b Book) URI() string { return "books://" + b.ISBN }

// A Catalog is safe for concurrent use.
type Catalog struct {
	mu    sync.Mutex
	books []Book
}

// OpenCatalog reads the embedded books.
func OpenCatalog() (*Catalog, error) {
	catalog := new(Catalog)
	return catalog, json.Unmarshal(booksJSON, &catalog.books)
}

// Search returns the books with query in their title or author, or at the start of their ISBN.
func (c *Catalog) Search(query string) []Book {
	query = strings.ToLower(strings.TrimSpace(query))
	return c.where(func(b Book) bool {
		return strings.Contains(strings.ToLower(b.Title+"\n"+b.Author), query) || strings.HasPrefix(b.ISBN, query)
	})
}

// Favourite returns the first book in a genre.
func (c *Catalog) Favourite(genre Genre) Book {
	return c.where(func(b Book) bool { return b.Genre == genre })[0]
}

func (c *Catalog) where(wanted func(Book) bool) []Book {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.books), func(b Book) bool { return !wanted(b) })
}

// Find returns the book with an ISBN, written with or without hyphens.
func (c *Catalog) Find(isbn string) (Book, error) { return c.Adjust(isbn, 0) }

// Adjust changes a book's stock, but never to below zero.
func (c *Catalog) Adjust(isbn string, copies int) (Book, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	digits := strings.NewReplacer("-", "", " ", "").Replace(isbn)
	at := slices.IndexFunc(c.books, func(b Book) bool { return b.ISBN == digits })
	if at < 0 {
		return Book{}, server.Errorf("ISBN %q was %w in the catalog.", isbn, server.ErrNotFound)
	}
	book := &c.books[at]
	if book.Stock+copies < 0 {
		return Book{}, server.Errorf("'%s' has only %d in stock.", book.Title, book.Stock)
	}
	book.Stock += copies
	return *book, nil
}
