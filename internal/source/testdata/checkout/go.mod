module github.com/mcpfunc/mcpfunc/books

go 1.26.0

require github.com/mcpfunc/mcpfunc v0.0.0

replace github.com/mcpfunc/mcpfunc => ../../../..
