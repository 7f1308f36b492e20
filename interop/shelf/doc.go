// Package shelf tests that the bookshop's view renders in the MCP Inspector, in headless Chromium.
package shelf
